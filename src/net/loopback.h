#pragma once

#include <vector>

#include "base/fd.h"

namespace redoubt::net {

// A socket bound to an IPv4 address, and listening if it is a stream.
Result<Fd> bind_socket(int type, uint32_t address, uint16_t port);

// Listeners on 127.0.0.1 and, where the system has that, on ::1: "localhost" means either.
Result<std::vector<Fd>> listen_on_localhost(uint16_t port);

bool has_ipv6_loopback();

}  // namespace redoubt::net
