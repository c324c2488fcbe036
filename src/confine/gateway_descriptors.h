#pragma once

// The descriptors that the gateway's seccomp filter names.
namespace redoubt::confine {

// An unconnected socket, and the only descriptor that the gateway may duplicate.
constexpr int kUnconnectedFd = 0;
// The only descriptor on which the gateway may call sendmsg, so that it cannot send the supervisor
// a descriptor with SCM_RIGHTS.
constexpr int kGatewayDnsFd = 5;

}  // namespace redoubt::confine
