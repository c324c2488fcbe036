#pragma once

// The descriptors that the gateway's seccomp filter names.
namespace redoubt::confine {

// A socket that leads nowhere, and the only one that the gateway may duplicate.
constexpr int kUnconnectedFd = 0;
// The only one for sendmsg, so that the gateway cannot pass the supervisor a descriptor.
constexpr int kGatewayDnsFd = 5;

}  // namespace redoubt::confine
