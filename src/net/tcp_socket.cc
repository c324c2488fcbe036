#include "net/tcp_socket.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

namespace redoubt::net {

Result<Fd> begin_connecting(const IpAddress& address, uint16_t port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, &address.bytes()[12], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes().data(), sizeof v6.sin6_addr);
  const auto* place =
      address.is_v4() ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  Fd made = TRY(own(socket(place->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                    "cannot connect"));
  if (connect(made.get(), place, address.is_v4() ? sizeof v4 : sizeof v6) < 0 &&
      errno != EINPROGRESS) {
    return fail_errno("cannot connect");
  }
  return made;
}

}  // namespace redoubt::net
