#pragma once

#include "gateway/parts.h"

namespace redoubt::gateway {

// Serves one connection from the sandbox, from its first byte to its close.
Task<> serve_connection(GatewayParts& parts, Fd socket, Destination destination);

}  // namespace redoubt::gateway
