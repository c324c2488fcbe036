#include "terminal/output_filter.h"

#include <algorithm>

#include "base/clock.h"
#include "base/unicode.h"

namespace redoubt::terminal {
namespace {

using Effect = TerminalModes::Effect;

constexpr char kEscape = '\x1b';
constexpr size_t kMaxSequence = 256;
constexpr size_t kMaxString = 8192;
constexpr std::string_view kModesOnByDefault = "7 25";
// Resetting the margins (DECSTBM) moves the cursor, so the cursor is saved and restored around it.
constexpr std::string_view kResetMargins = "\0337\033[r\0338";

bool is_one_of(char byte, std::string_view set) {
  return contains(set, byte);
}

bool is_one_of(std::string_view word, std::string_view words) {
  for (Halves rest{.after = words}; !rest.after.empty();) {
    rest = cut(rest.after, ' ');
    if (rest.before == word) return true;
  }
  return false;
}

// The effect of a DEC private mode, or nullopt if a sandbox may not set it.
std::optional<Effect> effect_of(std::string_view mode) {
  if (is_one_of(mode, "25 2026 4 5 6 7 12 45 47 69 1047 1048 1049 2027")) return Effect::kScreen;
  if (is_one_of(mode, "1 66 1007 1034 2004")) return Effect::kKeys;
  if (is_one_of(mode, "9 1000 1002 1003 1004 1005 1006 1015 1016 2031 2048")) {
    return Effect::kReports;
  }
  return std::nullopt;
}

size_t character_length(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  if (byte >= 0xf0) return 4;
  return byte >= 0xe0 ? 3 : 2;
}

}  // namespace

std::string OutputFilter::filter(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  for (const char byte : bytes) take(byte, out);
  return out;
}

void OutputFilter::take(char byte, std::string& out) {
  if (state_ == State::kText) {
    take_text(byte, out);
  } else if (state_ == State::kString || state_ == State::kStringEscape) {
    take_string(byte, out);
  } else {
    take_sequence(byte, out);
  }
}

// C1 controls introduce sequences too, as single bytes or as UTF-8, so only whole characters pass.
void OutputFilter::take_text(char byte, std::string& out) {
  constexpr std::string_view kReplacement = "\xef\xbf\xbd";
  const auto value = static_cast<unsigned char>(byte);
  const bool continues = (value & 0xc0) == 0x80;
  if (!pending_.empty() && continues) {
    pending_ += byte;
    if (pending_.size() < character_length(pending_[0])) return;
    const CodePoint point = next_code_point(pending_);
    out += point.valid && point.value > 0x9f ? std::string_view(pending_) : kReplacement;
    pending_.clear();
    return;
  }
  if (!std::exchange(pending_, {}).empty() || continues) out += kReplacement;
  if (byte == kEscape) {
    state_ = State::kEscape;
  } else if (value >= 0xc0) {
    pending_ = byte;
  } else if ((value >= ' ' && value < 0x7f) || is_one_of(byte, "\a\b\t\n\v\f\r\x0e\x0f")) {
    if (byte == '\x0e') modes_.note("\x0f");
    out += byte;
  }
}

void OutputFilter::take_sequence(char byte, std::string& out) {
  if (byte < ' ' || byte > '~') {
    state_ = State::kText;
    pending_.clear();
    take_text(byte, out);
    return;
  }
  if (pending_.size() <= kMaxSequence) pending_ += byte;
  if (state_ == State::kEscape && pending_.size() == 1 && is_one_of(byte, "[]PX^_k")) {
    state_ = byte == '[' ? State::kControlSequence : State::kString;
    return;
  }
  if (byte < (state_ == State::kEscape ? '0' : '@')) return;

  const std::string whole = kEscape + std::exchange(pending_, {});
  const bool is_control = std::exchange(state_, State::kText) == State::kControlSequence;
  if (whole.size() > kMaxSequence) return;
  out += is_control ? filter_control_sequence(whole) : filter_escape(whole);
}

void OutputFilter::take_string(char byte, std::string& out) {
  const bool after_escape = state_ == State::kStringEscape;
  const bool is_command = pending_[0] == ']';
  if (after_escape ? byte == '\\' : byte == '\a' && is_command) {
    if (is_command &&
        !requests_.take_command(std::string_view(pending_).substr(1), modes_.has_keyboard(),
                                steady_clock_ms()) &&
        pending_.size() <= kMaxString) {
      out += filter_command(pending_.substr(1),
                            concat(kEscape, pending_, after_escape ? "\x1b\\" : "\a"));
    }
  } else if (byte == kEscape) {
    // A doubled ESC is a quoted one, in a DCS string that a multiplexer such as tmux would pass
    // through.
    state_ = after_escape ? State::kString : State::kStringEscape;
    if (after_escape) pending_[0] = 'P';
    return;
  } else if (after_escape) {
    pending_.clear();
    state_ = State::kEscape;
    take_sequence(byte, out);
    return;
  } else if (!is_one_of(byte, "\x18\x1a\n")) {
    if (pending_.size() <= TerminalRequests::kMaxCommand) pending_ += byte;
    return;
  }
  pending_.clear();
  state_ = State::kText;
}

std::string OutputFilter::filter_escape(const std::string& whole) {
  const std::string_view sequence = std::string_view(whole).substr(1);
  if (sequence == "=") return modes_.set("\x1b>", whole, Effect::kKeys);
  if (sequence == ">") return modes_.reset(whole, Effect::kKeys);
  if (sequence == "c") return modes_.clear() + whole;
  if (is_one_of(sequence, "(0 (A (B )0 )A )B")) {
    modes_.note("\x1b(B");
    return whole;
  }
  return is_one_of(sequence, "7 8 D E H M") ? whole : "";
}

std::string OutputFilter::filter_control_sequence(const std::string& whole) {
  // A CSI sequence's kind is the sequence without its numeric parameters.
  const std::string_view sequence = std::string_view(whole).substr(2);
  const size_t first = is_one_of(sequence[0], "<=>?") ? 1 : 0;
  const size_t end = sequence.find_first_not_of("0123456789;:", first);
  const std::string_view numbers = sequence.substr(first, end - first);
  const std::string kind = concat(sequence.substr(0, first), sequence.substr(end));

  if (kind == "m") modes_.note("\x1b[0m");
  if (kind == "r") modes_.note(kResetMargins);
  if (is_one_of(kind, "m H K @ A B C D E F G I J L M P S T X Z ` a b d e f g r s u ?J ?K !p")) {
    return whole;
  }
  if (kind == "?h" || kind == "?l") return filter_modes(numbers, kind == "?h");
  if (sequence == "4h") return modes_.set("\x1b[4l", whole, Effect::kScreen);
  if (sequence == "4l") return modes_.reset(whole, Effect::kScreen);
  if (kind == " q") return modes_.set("\x1b[0 q", whole, Effect::kScreen);
  if (kind == "t" && cut(numbers, ';').before == "23") return modes_.reset_title();
  if (kind == ">m" && cut(numbers, ';').before == "4") {
    return modes_.set("\x1b[>4;0m", whole, Effect::kKeys);
  }
  if (kind == "=u") return modes_.set("\x1b[=0u", whole, Effect::kReports);
  if (kind == ">u") return modes_.push_key_encoding(whole);
  if (kind == "<u") return modes_.pop_key_encodings(parse_unsigned(numbers).value_or(1));

  // Only queries whose replies contain nothing that the sandbox chooses, except numbers.
  const bool is_query =
      is_one_of(kind, "c >c >q ?u ?$p $p") || is_one_of(sequence, "5n 6n ?6n ?996n 14t 16t 18t");
  return is_query ? filter_query(whole) : "";
}

std::string OutputFilter::filter_command(std::string_view command, const std::string& whole) {
  if (printable(command) != command) return {};
  const Halves halves = cut(command, ';');
  // OSC 0, 1 and 2 set the title, which the sandbox cannot read back.
  if (halves.found && is_one_of(halves.before, "0 1 2")) return modes_.set_title(whole);
  if (halves.before == "8") {
    const std::string_view link = cut(halves.after, ';').after;
    if (!link.empty() && !link.starts_with("https://") && !link.starts_with("http://")) return {};
    modes_.note("\x1b]8;;\x1b\\");
    return whole;
  }
  return is_one_of(command, "10;? 11;? 12;?") ? filter_query(whole) : "";
}

std::string OutputFilter::filter_modes(std::string_view numbers, bool set) {
  std::string out;
  for (const std::string& mode : split(numbers, ';')) {
    const std::optional<Effect> effect = effect_of(mode);
    if (!effect) continue;
    const std::string sequence = concat("\x1b[?", mode, set ? "h" : "l");
    const std::string undo = concat("\x1b[?", mode, is_one_of(mode, kModesOnByDefault) ? "h" : "l");
    out += sequence == undo ? modes_.reset(undo, *effect) : modes_.set(undo, sequence, *effect);
  }
  return out;
}

std::string OutputFilter::filter_query(const std::string& whole) {
  if (!modes_.has_keyboard()) return {};
  queried_ = true;
  if (whole == "\x1b[5n") ++status_queries_;
  return whole;
}

bool OutputFilter::take_provoked() {
  const bool reported = modes_.take_reported();
  return std::exchange(queried_, false) || reported;
}

}  // namespace redoubt::terminal
