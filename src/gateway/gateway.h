#pragma once

namespace redoubt::gateway {

// The first argument with which the supervisor runs this program as its gateway.
constexpr const char* kGatewayRole = "--internal-gateway";

// The whole life of a gateway process, which starts with the descriptors of gateway_messages.h.
int run_gateway();

}  // namespace redoubt::gateway
