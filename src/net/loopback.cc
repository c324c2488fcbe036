#include "net/loopback.h"

#include <netinet/in.h>
#include <sys/socket.h>

namespace redoubt::net {
namespace {

template <typename Address>
Result<Fd> bind_to(int type, const Address& address, uint16_t port) {
  const auto* place = reinterpret_cast<const sockaddr*>(&address);
  Fd bound = TRY(own(socket(place->sa_family, type | SOCK_CLOEXEC, 0), "cannot open a socket"));
  // SO_REUSEADDR lets TCP skip TIME_WAIT. On UDP it would let two sockets share one port.
  const int reuses = type == SOCK_STREAM ? 1 : 0;
  TRY(check(setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof reuses),
            "cannot set up a socket"));
  TRY(check(bind(bound.get(), place, sizeof address), "cannot bind port ", port));
  if (type == SOCK_STREAM)
    TRY(check(listen(bound.get(), SOMAXCONN), "cannot listen on port ", port));
  return bound;
}

Result<Fd> bind_to_ipv6_loopback(int type, uint16_t port) {
  return bind_to(
      type,
      sockaddr_in6{
          .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback},
      port);
}

}  // namespace

Result<Fd> bind_socket(int type, uint32_t address, uint16_t port) {
  return bind_to(
      type,
      sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}},
      port);
}

Result<std::vector<Fd>> listen_on_localhost(uint16_t port) {
  std::vector<Fd> listeners;
  listeners.push_back(TRY(bind_socket(SOCK_STREAM, INADDR_LOOPBACK, port)));
  if (has_ipv6_loopback()) listeners.push_back(TRY(bind_to_ipv6_loopback(SOCK_STREAM, port)));
  return listeners;
}

bool has_ipv6_loopback() {
  return bind_to_ipv6_loopback(SOCK_DGRAM, 0).has_value();
}

}  // namespace redoubt::net
