#pragma once

#include <sys/types.h>
#include <termios.h>

#include <memory>
#include <string_view>

#include "base/fd.h"

namespace redoubt::terminal {

// A process that sleeps until redoubt has exited, and restores the terminal if redoubt was killed
// before it could.
class TerminalRestorer {
 public:
  static Result<std::unique_ptr<TerminalRestorer>> start(int input, int output);
  TerminalRestorer(const TerminalRestorer&) = delete;
  TerminalRestorer& operator=(const TerminalRestorer&) = delete;
  ~TerminalRestorer();

  void note_raw(const termios& original, const termios& raw);
  void note_restored();
  void note_modes(std::string_view undo);

  struct Notes;

 private:
  TerminalRestorer() = default;

  Notes* notes_ = nullptr;  // memory shared with the process
  Fd lifeline_;
  pid_t pid_ = -1;
};

}  // namespace redoubt::terminal
