#pragma once

#include "gateway/io/scheduler.h"

namespace redoubt::gateway {

// Hands over each connection that arrives, for ever.
Task<> accept_connections(Scheduler& scheduler, Fd listener, std::function<void(Fd)> take);

}  // namespace redoubt::gateway
