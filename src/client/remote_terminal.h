#pragma once

#include "client/live_sandbox.h"
#include "terminal/access.h"

namespace redoubt::client {

// For a terminal that is not the supervisor's own. With a supervisor that does not answer, as one
// of an earlier release does not, nothing is granted.
terminal::TerminalAccess remote_terminal_access(const LiveSandbox& sandbox);

}  // namespace redoubt::client
