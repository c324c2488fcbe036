#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redoubt::terminal {

// The modes that a sandbox has set in the user's terminal, so that they can be reset and restored.
// Each call returns the bytes to send to the terminal now.
class TerminalModes {
 public:
  static constexpr std::string_view kSaveTitle = "\x1b[22;0t";
  static constexpr std::string_view kRestoreTitle = "\x1b[23;0t";

  enum class Effect : uint8_t {
    kScreen,
    kKeys,     // changes what keys send
    kReports,  // makes the terminal send more than key presses
  };

  // A mode is identified by the sequence that resets it. One that changes input is deferred until
  // the sandbox has the keyboard, since until then the input belongs to the user's shell.
  std::string set(std::string_view undo, std::string_view sequence, Effect effect);
  std::string reset(std::string_view undo, Effect effect);
  // For a mode that is reset at the end, and is not worth restoring after a suspension.
  void note(std::string_view undo);

  // The user's own title is saved on the terminal's title stack meanwhile.
  std::string set_title(std::string_view sequence);
  std::string reset_title();
  // The kitty keyboard protocol's stack. What the user's shell pushed cannot be popped.
  std::string push_key_encoding(std::string_view sequence);
  std::string pop_key_encodings(uint64_t count);

  // The sequences that reset every mode in force.
  std::string undoing() const;
  // Resets every mode, and releases the keyboard, until `resume`.
  std::string suspend();
  std::string resume(bool with_keyboard);
  // Resets every mode and forgets it.
  std::string clear();

  bool is_on_alternate_screen() const;
  bool has_bracketed_paste() const { return modes_.contains("\x1b[?2004l"); }
  bool has_keyboard() const { return has_keyboard_; }
  // Whether a mode that makes the terminal send reports has been in force since the last call.
  bool take_reported() { return std::exchange(reported_, false); }

 private:
  struct Mode {
    std::string sequence;
    Effect effect = Effect::kScreen;
    bool in_force = false;
  };

  std::string enforce(Mode& mode);

  std::map<std::string, Mode, std::less<>> modes_;
  std::vector<std::string> key_encodings_;  // in force with the keyboard
  bool has_keyboard_ = false;
  bool reported_ = false;
};

}  // namespace redoubt::terminal
