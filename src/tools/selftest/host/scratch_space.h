#pragma once

#include <csignal>
#include <memory>
#include <string>

#include "base/directory.h"
#include "base/process.h"

namespace redoubt::selftest {

struct Ran {
  int status = 0;
  std::string output;  // standard output and errors together

  // What redoubt, or another program, said last.
  Error last_words() const;
};

// A temporary directory and the programs that are run in it. All of it is removed with this object,
// which blocks the signals that would end the process first.
class ScratchSpace {
 public:
  static Result<std::unique_ptr<ScratchSpace>> open(const std::string& parent,
                                                    std::string_view prefix);
  ScratchSpace(const ScratchSpace&) = delete;
  ScratchSpace& operator=(const ScratchSpace&) = delete;
  ~ScratchSpace();

  const Directory& directory() const { return directory_; }

  // In a session of its own, whose terminal is a canary. It is killed when the time is up.
  Result<Ran> run(Program program, int seconds) const;

 private:
  ScratchSpace() = default;

  Result<std::string> collect(pid_t child, const Fd& output, int seconds) const;

  sigset_t former_mask_{};
  Fd signals_;
  Directory parent_;
  Directory directory_;
};

// This program, with these arguments.
Program redoubt_program(Strings arguments, Environment environment, std::string directory);

}  // namespace redoubt::selftest
