#pragma once

#include "client/live_sandbox.h"

namespace redoubt::client {

// Runs a command on this process's own streams and terminal, and passes signals on to it, as a run
// does. An error means that it never ran. The streams go through the console that a run uses, since
// writes to them can block, and unread input is left for the next reader.
Result<Ending> execute_attached(const LiveSandbox& sandbox, ExecRequest request);

}  // namespace redoubt::client
