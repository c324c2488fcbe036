#pragma once

#include "base/fd.h"

// How supervisors know the ports of `redoubt serve`, to which no route may lead. The mark is an
// abstract socket: like the port, it shows to every user of the network namespace, and it ends with
// its process.
namespace redoubt::net {

// The port is marked for as long as the descriptor is open.
Result<Fd> mark_api_port(uint16_t port);
// True, too, where that cannot be told.
bool is_api_port(uint16_t port);

}  // namespace redoubt::net
