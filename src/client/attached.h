#pragma once

#include "client/live_sandbox.h"

namespace redoubt::client {

// Runs a command on this process's own streams and terminal, and passes signals on to it, as a run
// does. An error means that it never ran.
Result<supervisor::Ending> execute_attached(const LiveSandbox& sandbox,
                                            control::ExecRequest request);

}  // namespace redoubt::client
