#pragma once

namespace redoubt::gateway {

// The whole life of a gateway process, which starts with the descriptors of gateway_messages.h.
int run_gateway();

}  // namespace redoubt::gateway
