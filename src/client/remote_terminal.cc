#include "client/remote_terminal.h"

#include "control/terminal_messages.h"

namespace redoubt::client {
namespace {

using control_protocol::TerminalUsed;
using control_protocol::UseTerminal;

Result<TerminalUsed> use_terminal(const LiveSandbox& sandbox, const UseTerminal& request,
                                  std::string_view bytes = {}) {
  ipc::Channel supervisor = TRY(sandbox.connect());
  const Fd file = bytes.empty() ? Fd() : TRY(memory_file(bytes));
  TRY(supervisor.send(request, file ? std::vector{file.get()} : std::vector<int>()));
  return supervisor.receive<TerminalUsed>();
}

}  // namespace

terminal::TerminalAccess remote_terminal_access(const LiveSandbox& sandbox) {
  using enum UseTerminal::Purpose;
  return {use_terminal(sandbox, {}).value_or(TerminalUsed()).grants, sandbox.record().project,
          [sandbox](const std::string& path, std::string_view bytes) -> Result<std::string> {
            return TRY(use_terminal(sandbox, {.purpose = kBringImage, .path = path}, bytes)).path;
          },
          [sandbox](const terminal::TerminalEvent& event) {
            ignore_failure(use_terminal(sandbox, {.purpose = kRecord, .event = event}));
          }};
}

}  // namespace redoubt::client
