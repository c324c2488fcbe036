#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace redoubt::terminal {

// Reads a line from a raw terminal, and only from a person's keys: escape sequences, which is what
// a terminal's replies are, and pastes add nothing to it.
class TypedLine {
 public:
  enum class Event : uint8_t { kNone, kEntered, kInterrupted, kTab };

  // One read's bytes. Unless they `count`, they are only followed for where a paste ends.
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
