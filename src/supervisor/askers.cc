#include "supervisor/askers.h"

#include "base/report.h"

namespace redoubt::supervisor {

Result<std::unique_ptr<Askers>> Askers::start(const Parts& parts) {
  using enum approvals::ApprovalMode;
  auto askers = std::make_unique<Askers>();
  const approvals::ApprovalSettings& settings = parts.settings;
  if (settings.mode == kDeny) return askers;
  const Strings& command = parts.policy.approval_command;
  if (!command.empty()) {
    askers->command_ = TRY(approvals::CommandAsker::start(parts.loop, parts.approvals, command,
                                                          settings.saved_grants.paths.variables,
                                                          settings.workspace));
  }
  if (settings.mode == kTerminal && parts.console == nullptr && !parts.is_long_lived)
    say("--approvals terminal: there is no terminal to ask on");
  askers->uses_terminals_ =
      settings.mode == kTerminal || (settings.mode == kAuto && command.empty());
  if (parts.console != nullptr && askers->uses_terminals_)
    askers->terminal_ =
        std::make_unique<TerminalAsker>(parts.loop, parts.approvals, *parts.console);
  askers->approval_server_ =
      std::make_unique<approvals::ApprovalServer>(parts.loop, parts.approvals, parts.sandbox);
  if (settings.mode == kQueue || parts.is_long_lived) parts.approvals.note_asker(true);
  return askers;
}

}  // namespace redoubt::supervisor
