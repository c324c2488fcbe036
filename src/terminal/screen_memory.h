#pragma once

#include <string>
#include <string_view>

namespace redoubt::terminal {

// What a full-screen program has drawn since it last cleared the screen. A terminal has only one
// alternate screen, so this is what brings that back after redoubt has used it.
class ScreenMemory {
 public:
  // `shown` has been filtered, and so has only whole sequences.
  void note(std::string_view shown, bool is_on_alternate_screen);
  // The saved output, without queries or keyboard modes. Empty if it outgrew the limit.
  std::string drawing() const;

 private:
  std::string bytes_;
  bool is_whole_ = true;
};

}  // namespace redoubt::terminal
