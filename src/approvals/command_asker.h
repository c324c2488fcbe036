#pragma once

#include "approvals/approvals.h"
#include "base/background.h"
#include "base/process.h"

namespace redoubt::approvals {

// Runs the policy's approval command once for each question, and ends it if that is closed first.
class CommandAsker {
 public:
  // The command is never looked for within `workspace`.
  static Result<std::unique_ptr<CommandAsker>> start(EventLoop& loop, Approvals& approvals,
                                                     const Strings& command, Environment host,
                                                     const std::string& workspace);

 private:
  CommandAsker(Approvals& approvals, Program program, std::unique_ptr<Background> background)
      : approvals_(approvals), program_(std::move(program)), background_(std::move(background)) {}

  void keep_up();
  Result<> launch(const OpenQuestion& question);
  void deliver(const std::string& id, const Answer& answer);

  Approvals& approvals_;
  Program program_;
  std::unique_ptr<Background> background_;
  std::map<std::string, Fd> running_;  // closing one ends its command
};

// What a command's exit status and output mean.
Answer read_command_answer(int status, std::string_view output);

}  // namespace redoubt::approvals
