#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redoubt::terminal {

// What a sandbox has switched on in the user's terminal, so that it can be switched off and on
// again. Each call gives the bytes to send to the terminal now.
class TerminalModes {
 public:
  static constexpr std::string_view kSaveTitle = "\x1b[22;0t";
  static constexpr std::string_view kRestoreTitle = "\x1b[23;0t";

  enum class Effect : uint8_t {
    kScreen,
    kKeys,     // changes what keys send
    kReports,  // makes the terminal send more than key presses
  };

  // A mode is known by the sequence that undoes it. One that changes input waits for the keyboard,
  // since until then the input is the user's shell's.
  std::string set(std::string_view undo, std::string_view sequence, Effect effect);
  std::string reset(std::string_view undo, Effect effect);
  // For what is tidied up at the end, and is not worth setting again.
  void note(std::string_view undo);

  // The user's own title is kept on the terminal's stack meanwhile.
  std::string set_title(std::string_view sequence);
  std::string reset_title();
  // The kitty keyboard protocol's stack. What the user's shell pushed cannot be popped.
  std::string push_key_encoding(std::string_view sequence);
  std::string pop_key_encodings(uint64_t count);

  // What takes back all that is in force.
  std::string undoing() const;
  // Takes all back, and the keyboard too, until `resume`.
  std::string suspend();
  std::string resume(bool with_keyboard);
  // Takes all back for good.
  std::string clear();

  bool is_on_alternate_screen() const;
  bool has_bracketed_paste() const { return modes_.contains("\x1b[?2004l"); }
  bool has_keyboard() const { return has_keyboard_; }
  // Since the last call: whether a mode that reports has been in force.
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
