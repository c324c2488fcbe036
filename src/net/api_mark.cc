#include "net/api_mark.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace redoubt::net {
namespace {

// `call` is bind or connect.
Result<Fd> at_api_mark(uint16_t port, int (*call)(int, const sockaddr*, socklen_t)) {
  Fd mark = TRY(own(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = concat('\0', "redoubt/api/", port).copy(address.sun_path, 64);
  TRY(check(call(mark.get(), reinterpret_cast<const sockaddr*>(&address),
                 static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)),
            "cannot reserve port ", port, " for the API"));
  return mark;
}

}  // namespace

Result<Fd> mark_api_port(uint16_t port) {
  Fd mark = TRY(at_api_mark(port, bind));
  shutdown(mark.get(), SHUT_RD);
  return mark;
}

bool is_api_port(uint16_t port) {
  const auto reached = at_api_mark(port, connect);
  return reached || reached.error().errno_value != ECONNREFUSED;
}

}  // namespace redoubt::net
