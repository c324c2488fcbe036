#pragma once

#include "base/result.h"

namespace redoubt::gateway {

// For the gateway and the publisher, first of all: leaves the user's terminal, and hides the
// process's memory.
Result<> begin_relay_process(const char* name);

// Once they have all that they need. From here on, the gateway has an empty network namespace, and
// can use only the descriptors that it has or is passed.
Result<> confine_gateway(uint64_t journal_limit);
// The publisher can also dial, in the sandbox's network.
Result<> confine_publisher();

}  // namespace redoubt::gateway
