#pragma once

#include "approvals/approval_server.h"
#include "approvals/command_asker.h"
#include "approvals/settings.h"
#include "supervisor/terminal_asker.h"

namespace redoubt::supervisor {

// The ways in which one run reaches a person, as --approvals and the policy choose them.
class Askers {
 public:
  struct Parts {
    EventLoop& loop;
    approvals::Approvals& approvals;
    const policy::Policy& policy;
    const approvals::ApprovalSettings& settings;
    const Directory& sandbox;
    Console* console;  // null where the run has no terminal
    bool is_long_lived;
  };
  static Result<std::unique_ptr<Askers>> start(const Parts& parts);

  // Whether a terminal that `exec` attaches is to show questions.
  bool uses_terminals() const { return uses_terminals_; }

 private:
  bool uses_terminals_ = false;
  std::unique_ptr<approvals::CommandAsker> command_;
  std::unique_ptr<approvals::ApprovalServer> approval_server_;
  std::unique_ptr<TerminalAsker> terminal_;
};

}  // namespace redoubt::supervisor
