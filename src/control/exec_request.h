#pragma once

#include "backend/launch_plan.h"

namespace redoubt::control {

struct ExecRequest {
  Strings command;        // none: a shell
  Strings variables;      // NAME=VALUE, on top of the sandbox's own
  std::string directory;  // relative to the sandbox's starting directory, which is the default
  // On a timeout, every process that the command has started is ended. 0: never.
  uint64_t timeout_ms = 0;
  backend::StreamPlan streams;  // three pipes, unless this says otherwise
  // With a terminal: whether the command has it from the start.
  bool in_foreground = true;

  static void fields(auto& self, auto& visit) {
    visit(self.command, self.variables, self.directory, self.timeout_ms, self.in_foreground);
  }
};

struct ExecOutcome {
  enum class End : uint8_t {
    kExited,        // by its own doing, or by a signal
    kTimedOut,      // the status is 124
    kOutOfMemory,   // it failed, and meanwhile a process was killed for want of memory
    kNotStarted,    // the status is 125, or 126 or 127 as in a shell
    kSandboxEnded,  // the sandbox was stopped or killed under it
  };
  End end = End::kExited;
  int status = 0;  // as a shell reports it
  // For all but kExited: what happened, and what to do.
  std::string message;
  std::string fix;

  Error cause() const { return {.message = message, .fix = fix}; }
  static void fields(auto& self, auto& visit) {
    visit(self.end, self.status, self.message, self.fix);
  }
};

// "exited", "timeout", "out_of_memory", "not_started" or "sandbox_ended".
std::string_view end_name(ExecOutcome::End end);

}  // namespace redoubt::control
