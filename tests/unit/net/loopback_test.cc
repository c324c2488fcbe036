#include "net/loopback.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <gtest/gtest.h>

namespace redoubt::net {
namespace {

TEST(Loopback, TwoDatagramSocketsNeverShareAPort) {
  Result<Fd> first = bind_socket(SOCK_DGRAM, INADDR_LOOPBACK, 0);
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ASSERT_EQ(getsockname(first.value().get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const uint16_t port = ntohs(address.sin_port);

  const Result<Fd> second = bind_socket(SOCK_DGRAM, INADDR_LOOPBACK, port);
  ASSERT_FALSE(second.has_value());
  EXPECT_EQ(second.error().errno_value, EADDRINUSE);

  first = Fd();
  EXPECT_TRUE(bind_socket(SOCK_DGRAM, INADDR_LOOPBACK, port).has_value());
}

}  // namespace
}  // namespace redoubt::net
