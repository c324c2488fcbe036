#include "terminal/requests.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/unicode.h"
#include "terminal/dropped_paths.h"

namespace redoubt::terminal {
namespace {

// A fixed title, so that a notification cannot pass for another program's.
constexpr std::string_view kNotificationTitle = "redoubt sandbox";
constexpr std::string_view kTooMany = "there were too many at once";

std::string as_short_line(std::string_view text) {
  const std::string whole = printable(trim(text));
  size_t length = 0;
  while (length < whole.size() && length < TerminalRequests::kMaxNotificationText)
    length += next_code_point(std::string_view(whole).substr(length)).length;
  return whole.substr(0, length);
}

// An ESC in pasted text could end the bracketed paste, and have the rest taken for keys.
bool has_control_character(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const CodePoint point = next_code_point(text.substr(at));
    const bool is_control = point.value < ' ' || (point.value >= 0x7f && point.value <= 0x9f);
    if (!point.valid || (is_control && !contains(std::string_view("\t\n\r"), text[at])))
      return true;
    at += point.length;
  }
  return false;
}

}  // namespace

bool TerminalRequests::RateLimit::admits(int64_t now_ms) {
  const int64_t full_at = std::max(full_at_ms_, now_ms) + kIntervalMs;
  if (full_at > now_ms + (kBurst * kIntervalMs)) return false;
  full_at_ms_ = full_at;
  return true;
}

void TerminalRequests::allow(TerminalGrants grants, bool is_in_tmux) {
  grants_ = grants;
  is_in_tmux_ = is_in_tmux;
}

bool TerminalRequests::take_command(std::string_view command, bool has_keyboard, int64_t now_ms) {
  const auto [code, rest, has_rest] = cut(command, ';');
  const Halves second = cut(rest, ';');
  if (!has_rest) return false;
  if (code == "52") {
    write_clipboard(rest, has_keyboard, now_ms);
  } else if (code == "99") {
    take_kitty_part(rest, now_ms);
  } else if (code == "777" && second.before == "notify") {
    const Halves title = cut(second.after, ';');
    notify(code, concat(title.before, title.found ? ": " : "", title.after), now_ms);
  } else if (code == "9" && !parse_unsigned(second.before)) {
    // An OSC 9 whose text begins with a number is one of ConEmu's commands.
    notify(code, rest, now_ms);
  } else {
    return false;
  }
  return true;
}

// "i=ID:d=0:p=body;TEXT", where d=0 says that more is to come and e=1 that the text is in base64.
void TerminalRequests::take_kitty_part(std::string_view command, int64_t now_ms) {
  const Halves halves = cut(command, ';');
  const Strings options = split(halves.before, ':');
  const bool is_text = std::ranges::none_of(options, [](const std::string& option) {
    return option.starts_with("p=") && option != "p=title" && option != "p=body";
  });
  if (is_text && !halves.after.empty() && kitty_text_.size() < kMaxNotificationText) {
    kitty_text_ += kitty_text_.empty() ? "" : ": ";
    kitty_text_ += contains(options, "e=1") ? from_base64(halves.after).value_or("") : halves.after;
  }
  if (!contains(options, "d=0")) notify("99", std::exchange(kitty_text_, {}), now_ms);
}

void TerminalRequests::notify(std::string_view code, std::string_view text, int64_t now_ms) {
  const std::string line = as_short_line(text);
  if (line.empty()) return;
  if (!grants_.notifications) return refuse(false, "terminal.notifications is off in the policy");
  if (!notifications_.admits(now_ms)) return refuse(false, std::string(kTooMany));
  const std::string sequence =
      code == "777"
          ? concat("\x1b]777;notify;", kNotificationTitle, ";", replace_all(line, ";", ","), "\a")
          : concat("\x1b]", code, code == "99" ? ";;" : ";", kNotificationTitle, ": ", line, "\a");
  output_ += is_in_tmux_ ? concat("\x1bPtmux;\x1b", sequence, "\x1b\\") : sequence;
  events_.push_back({.text = line});
}

void TerminalRequests::write_clipboard(std::string_view command, bool has_keyboard,
                                       int64_t now_ms) {
  const Halves halves = cut(command, ';');
  if (halves.after == "?") return;
  const bool is_cut_short = command.size() + 8 > kMaxCommand;
  const auto text =
      is_cut_short ? std::string(kMaxClipboardText + 1, ' ') : from_base64(halves.after);
  if (std::string reason = clipboard_refusal(text, has_keyboard); !reason.empty())
    return refuse(true, std::move(reason));
  if (!writes_.admits(now_ms)) return refuse(true, std::string(kTooMany));
  const std::string written = text.value_or("");
  output_ += concat("\x1b]52;", halves.before == "p" ? "p;" : "c;", to_base64(written), "\a");
  events_.push_back({.is_clipboard = true, .text = written});
}

std::string TerminalRequests::clipboard_refusal(const std::optional<std::string>& text,
                                                bool has_keyboard) const {
  if (!grants_.clipboard_write) return "terminal.clipboard_write is off in the policy";
  if (!has_keyboard) return "the sandbox did not have the keyboard";
  if (!text || has_control_character(*text)) return "it was not plain text";
  if (text->size() > kMaxClipboardText) return concat("it had over ", kMaxClipboardText, " bytes");
  // Pasted back into a sandbox, it would bring that image in.
  return may_paste_as_dropped_image(*text) ? "it began with a path and named an image" : "";
}

void TerminalRequests::refuse(bool is_clipboard, std::string reason) {
  const auto is_same = [&](const TerminalEvent& event) {
    return event.is_clipboard == is_clipboard && event.refusal == reason;
  };
  if (std::ranges::none_of(refusals_, is_same))
    refusals_.push_back({.is_clipboard = is_clipboard, .refusal = std::move(reason)});
}

}  // namespace redoubt::terminal
