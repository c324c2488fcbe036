#pragma once

#include "base/fd.h"

// How supervisors recognise the ports of `redoubt serve`, to which no route may lead. The mark is
// an abstract Unix socket: like the port, it is visible to every user of the network namespace, and
// it disappears with its process.
namespace redoubt::net {

// The port is marked for as long as the descriptor is open.
Result<Fd> mark_api_port(uint16_t port);
// Fails closed: also true if the check itself fails.
bool is_api_port(uint16_t port);

}  // namespace redoubt::net
