#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace redoubt::terminal {

// Reads a line from a raw terminal, and only from a person's keys. Pastes are ignored, and so are
// escape sequences, which include all of a terminal's replies.
class TypedLine {
 public:
  enum class Event : uint8_t { kNone, kEntered, kInterrupted, kTab };

  // Takes one read's bytes. If `count` is false, they are only scanned for the end of a paste.
  Event take(std::string_view input, bool count);
  void clear();

  const std::string& text() const { return text_; }
  // Whether some of it came faster than anybody types, as an unmarked paste does.
  bool came_in_a_burst() const { return came_in_a_burst_; }

 private:
  enum class State : uint8_t { kText, kEscape, kControlSequence, kLastByte, kString };

  bool is_key(char byte);
  Event take_key(char byte);

  State state_ = State::kText;
  std::string sequence_;
  bool is_pasting_ = false;
  std::string text_;
  bool came_in_a_burst_ = false;
};

}  // namespace redoubt::terminal
