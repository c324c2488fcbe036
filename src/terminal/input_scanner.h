#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt::terminal {

// Finds the user's pastes and Ctrl+V in a terminal's input. The pieces' bytes add up to that input.
class InputScanner {
 public:
  static constexpr std::string_view kPasteStart = "\x1b[200~";
  static constexpr std::string_view kPasteEnd = "\x1b[201~";

  struct Piece {
    enum class Kind : uint8_t {
      kOther,
      kPaste,     // all that lies between the two marks of a short bracketed paste
      kUnmarked,  // the whole of one short read, where that has no escape sequence in it
      kPasteKey,
    };
    Kind kind = Kind::kOther;
    std::string bytes;
  };

  // Only the text of a short paste is buffered, until its end marker arrives.
  std::vector<Piece> scan(std::string_view input);
  // For when input is diverted, so that a paste's end marker may never arrive. Returns what was
  // buffered.
  std::string interrupt();

 private:
  enum class State : uint8_t { kKeys, kShortPaste, kLongPaste };

  void take(char byte, std::vector<Piece>& pieces);
  void take_pasted(char byte, std::vector<Piece>& pieces);

  State state_ = State::kKeys;
  std::string latest_;  // the last few bytes, since a mark may span two reads
  std::string pasted_;
  int mouse_bytes_left_ = 0;
  bool was_piece_ = false;  // whether the next read may continue the last
};

}  // namespace redoubt::terminal
