#pragma once

#include "backend/backend.h"

namespace redoubt::backend {

// Moves the caller into a new network namespace, with loopback as its only interface, and opens the
// gateway's sockets there. It needs the host's /proc.
Result<NetworkSockets> enter_new_network(const LaunchPlan& plan);

}  // namespace redoubt::backend
