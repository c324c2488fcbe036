#pragma once

#include "base/fd.h"
#include "net/ip_address.h"

namespace redoubt::net {

// Starts a non-blocking connect. The socket becomes writable once SO_ERROR has the outcome.
Result<Fd> begin_connecting(const IpAddress& address, uint16_t port);

}  // namespace redoubt::net
