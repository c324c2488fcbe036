#include "backend/container/stray_packets.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <gtest/gtest.h>

#include "backend/container/netlink.h"

namespace redoubt::backend {
namespace {

constexpr uint32_t kElsewhere = 0x0a090001;
constexpr uint32_t kInPool = 0x0a010002;
constexpr WatchedNetwork kWithPool{.pool = {0x0a010000, 16}, .is_dns_everywhere = true};

// The kernel runs the filter on a Unix socket, so no packet is sent to any address.
bool is_stray(const WatchedNetwork& network, uint8_t protocol, uint32_t address, uint16_t port) {
  iphdr header{.protocol = protocol, .daddr = htonl(address)};
  header.ihl = sizeof header / 4;
  tcphdr start{};
  start.th_dport = htons(port);
  start.th_flags = TH_SYN;
  std::string packet = bytes_of(header) + bytes_of(start);
  if (protocol == IPPROTO_ICMP) packet[sizeof header] = ICMP_ECHO;
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data());
  const Fd sender(ends[0]);
  const Fd watcher(ends[1]);
  EXPECT_TRUE(keep_only_stray_packets(watcher, network, AF_INET, protocol));
  EXPECT_TRUE(write_all(sender.get(), packet));
  return recv(watcher.get(), packet.data(), packet.size(), MSG_DONTWAIT) > 0;
}

TEST(StrayPackets, AreThoseToNeitherLoopbackNorThePool) {
  for (const uint8_t protocol : std::vector<uint8_t>{IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP}) {
    EXPECT_TRUE(is_stray(kWithPool, protocol, kElsewhere, 80));
    EXPECT_TRUE(is_stray({}, protocol, kInPool, 80));
    for (const uint32_t address : {0x7f000001, 0x7f400002, 0x7fffff01})
      EXPECT_FALSE(is_stray(kWithPool, protocol, address, 80));
    // TCP to the pool is seen only before it is redirected, when no name has an address.
    EXPECT_EQ(is_stray(kWithPool, protocol, kInPool, 80), protocol == IPPROTO_TCP);
    EXPECT_EQ(is_stray({}, protocol, 0x7f400002, 80), protocol == IPPROTO_TCP);
  }
}

TEST(StrayPackets, IncludeDnsOnlyWhereTheGatewayDoesNotAnswerIt) {
  for (const uint8_t protocol : std::vector<uint8_t>{IPPROTO_TCP, IPPROTO_UDP}) {
    EXPECT_FALSE(is_stray(kWithPool, protocol, kElsewhere, 53));
    EXPECT_TRUE(is_stray({}, protocol, kElsewhere, 53));
  }
}

}  // namespace
}  // namespace redoubt::backend
