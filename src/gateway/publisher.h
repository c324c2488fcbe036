#pragma once

#include "ipc/gateway_roles.h"

namespace redoubt::gateway {

// The whole life of a publisher process.
int run_publisher();

}  // namespace redoubt::gateway
