#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>

#include "confine/gateway_descriptors.h"
#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

namespace {

constexpr uint64_t kLowHalf = UINT32_MAX;

}  // namespace

// No call here opens a file or a socket, starts a process or signals one. Nor can any reconnect a
// socket that the process was passed, which matters because a socket stays in the network namespace
// that created it.
SyscallPolicy stream_syscalls() {
  return {
      .refused = {{.why = "Libraries look for optional files, and take this for an answer",
                   .calls = "open openat",
                   .error = EACCES}},
      .allowed = {
          {.why = "Relaying",
           .calls = "accept accept4 close getpeername getsockname getsockopt read readv "
                    "recvfrom recvmsg shutdown write writev"},
          {.why = "Sending. With MSG_FASTOPEN, it would connect too",
           .calls = "sendto",
           .when = {{.argument = 3, .values = {0}, .mask = MSG_FASTOPEN}}},
          {.why = "These options alone: IP_OPTIONS and IPV6_RTHDR would send packets elsewhere",
           .calls = "setsockopt",
           .when = {{.argument = 1, .values = {SOL_SOCKET}, .mask = kLowHalf},
                    {.argument = 2, .values = {SO_KEEPALIVE, SO_LINGER}, .mask = kLowHalf}}},
          {.why = "The same",
           .calls = "setsockopt",
           .when = {{.argument = 1, .values = {IPPROTO_TCP}, .mask = kLowHalf},
                    {.argument = 2, .values = {TCP_NODELAY, TCP_KEEPIDLE}, .mask = kLowHalf}}},
          {.why = "Making a socket non-blocking",
           .calls = "ioctl",
           .when = {{.argument = 1, .values = {FIONBIO}, .mask = kLowHalf}}},
          {.why = "The same; F_SETOWN, which would aim signals at a process, is left out",
           .calls = "fcntl",
           .when = {{.argument = 1, .values = {F_GETFL, F_SETFL, F_SETFD}, .mask = kLowHalf}}},
          {.why = "The event loop",
           .calls = "clock_gettime epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 futex "
                    "gettimeofday poll ppoll restart_syscall time timerfd_create timerfd_settime"},
          {.why = "Memory that cannot be run",
           .calls = "mmap mprotect",
           .when = {{.argument = 2, .values = {0}, .mask = PROT_EXEC}}},
          {.why = "The C library and OpenSSL",
           .calls = "brk exit exit_group getpid getrandom gettid madvise mremap munmap "
                    "rt_sigprocmask rt_sigreturn sigaltstack"},
      }};
}

SyscallPolicy gateway_syscalls() {
  SyscallPolicy policy = stream_syscalls();
  policy.allowed.push_back({.why = "DNS replies, from the address that was asked",
                            .calls = "sendmsg",
                            .when = {{.argument = 0, .values = {kGatewayDnsFd}, .mask = kLowHalf},
                                     {.argument = 2, .values = {0}, .mask = MSG_FASTOPEN}}});
  policy.allowed.push_back(
      {.why = "Resetting a connection",
       .calls = "dup3",
       .when = {{.argument = 0, .values = {kUnconnectedFd}, .mask = kLowHalf}}});
  return policy;
}

SyscallPolicy publisher_syscalls() {
  SyscallPolicy policy = stream_syscalls();
  policy.allowed.push_back({.why = "Dialling the sandbox's servers, and saying that it is ready",
                            .calls = "connect sendmsg"});
  policy.allowed.push_back(
      {.why = "The same, over TCP alone",
       .calls = "socket",
       .when = {{.argument = 0, .values = {AF_INET, AF_INET6}, .mask = kLowHalf},
                {.argument = 1, .values = {SOCK_STREAM}, .mask = 0xf},
                {.argument = 2, .values = {0, IPPROTO_TCP}, .mask = kLowHalf}}});
  return policy;
}

}  // namespace redoubt::confine
