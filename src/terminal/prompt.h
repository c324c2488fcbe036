#pragma once

#include <string>
#include <string_view>

#include "base/process.h"

namespace redoubt::terminal {

// Whether there is a person to ask: input and errors are a terminal, and we are in its foreground.
bool can_prompt();

// Asks until a line begins with one of `keys`. An empty line, or the end of input, gives
// `fallback`. What was typed before the question does not count.
char choose(std::string_view question, std::string_view keys, char fallback);

// Standard output, by way of the user's pager where it is a terminal.
class Pager {
 public:
  Pager(const Environment& environment, bool wanted);
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager();

  // False once the reader has gone.
  Result<bool> write(std::string_view text) const;

 private:
  Fd pipe_;
  pid_t pid_ = -1;
};

}  // namespace redoubt::terminal
