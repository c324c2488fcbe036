#include "terminal/input_scanner.h"

#include <utility>

#include "base/text.h"

namespace redoubt::terminal {
namespace {

using Piece = InputScanner::Piece;

constexpr size_t kLongestDrop = 16'384;
// Terminals write a long paste in pieces of at least this size, but for the last.
constexpr size_t kShortestPiece = 512;
constexpr uint64_t kFirstNonLatin = 0x370;
constexpr char kControlC = '\x03';
constexpr char kControlV = '\x16';
// An X10 mouse report. Three bytes follow, which may have any value.
constexpr std::string_view kOldMouseReport = "\x1b[M";

// The length of the Ctrl+V at the start of the input, or 0. No reply to a query has these forms.
size_t paste_key_length(std::string_view input) {
  constexpr std::string_view kXtermForm = "\x1b[27;5;118~";
  if (input.starts_with(kControlV)) return 1;
  if (input.starts_with(kXtermForm)) return kXtermForm.size();
  if (!input.starts_with("\x1b[")) return 0;
  // The kitty keyboard protocol: CSI key[:shifted:base] ; modifiers[:event] u.
  const size_t end = input.find_first_not_of("0123456789:;", 2);
  if (end == std::string_view::npos || input[end] != 'u') return 0;
  const Halves fields = cut(input.substr(2, end - 2), ';');
  const Halves modifiers = cut(fields.after, ':');
  // The base key counts only in a layout that is not Latin: in Dvorak, it is that of Ctrl+K too.
  const uint64_t key = parse_unsigned(cut(fields.before, ':').before).value_or(0);
  const bool is_v = key == 'v' || (key >= kFirstNonLatin && fields.before.ends_with("::118"));
  // Ctrl alone, or with Caps Lock or Num Lock on.
  const bool is_control = contains(Strings{"5", "69", "133", "197"}, modifiers.before);
  return is_v && is_control && (!modifiers.found || modifiers.after == "1") ? end + 1 : 0;
}

void add_other(std::vector<Piece>& pieces, std::string_view bytes) {
  if (pieces.empty() || pieces.back().kind != Piece::Kind::kOther) pieces.emplace_back();
  pieces.back().bytes += bytes;
}

}  // namespace

std::vector<Piece> InputScanner::scan(std::string_view input) {
  std::vector<Piece> pieces;
  const bool began_among_keys = state_ == State::kKeys && mouse_bytes_left_ == 0;
  for (size_t at = 0; at < input.size();) {
    const bool is_key = state_ == State::kKeys && mouse_bytes_left_ == 0;
    if (const size_t length = is_key ? paste_key_length(input.substr(at)) : 0) {
      pieces.push_back({Piece::Kind::kPasteKey, std::string(input.substr(at, length))});
      latest_.clear();
      at += length;
    } else {
      take(input[at++], pieces);
    }
  }
  // A piece of a long paste must not pass for a drop: a sandbox may have written that text.
  const bool follows_piece = std::exchange(was_piece_, input.size() >= kShortestPiece);
  if (began_among_keys && !follows_piece && !was_piece_ && state_ == State::kKeys &&
      pieces.size() == 1 && pieces[0].kind == Piece::Kind::kOther && !contains(input, '\x1b'))
    pieces[0].kind = Piece::Kind::kUnmarked;
  return pieces;
}

std::string InputScanner::interrupt() {
  std::string kept_back = std::move(pasted_);
  *this = {};
  was_piece_ = true;
  return kept_back;
}

void InputScanner::take(char byte, std::vector<Piece>& pieces) {
  latest_ += byte;
  if (latest_.size() > kPasteStart.size()) latest_.erase(0, 1);
  if (state_ == State::kShortPaste) return take_pasted(byte, pieces);
  add_other(pieces, {&byte, 1});
  if (state_ == State::kLongPaste) {
    if (latest_ == kPasteEnd) state_ = State::kKeys;
  } else if (mouse_bytes_left_ > 0) {
    --mouse_bytes_left_;
  } else if (latest_.ends_with(kOldMouseReport)) {
    mouse_bytes_left_ = 3;
  } else if (latest_ == kPasteStart) {
    state_ = State::kShortPaste;
  }
}

void InputScanner::take_pasted(char byte, std::vector<Piece>& pieces) {
  pasted_ += byte;
  if (pasted_.ends_with(kPasteEnd)) {
    pasted_.resize(pasted_.size() - kPasteEnd.size());
    pieces.push_back({Piece::Kind::kPaste, std::exchange(pasted_, {})});
    add_other(pieces, kPasteEnd);
    state_ = State::kKeys;
  } else if (pasted_.size() > kLongestDrop || byte == kControlC) {
    // So that Ctrl-C gets through, should a paste's end be lost.
    add_other(pieces, std::exchange(pasted_, {}));
    state_ = State::kLongPaste;
  }
}

}  // namespace redoubt::terminal
