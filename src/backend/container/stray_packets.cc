#include "backend/container/stray_packets.h"

#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "backend/container/netlink.h"
#include "net/sandbox_network.h"

namespace redoubt::backend {
namespace {

constexpr std::string_view kCannotWatch = "cannot watch for connections to bare addresses";
constexpr uint32_t kLoopbackInterface = 1;
constexpr uint32_t kCopiedBytes = 128;
constexpr uint32_t kTcpFlagsOffset = 13;
constexpr uint32_t kDestinationPortOffset = 2;  // in TCP and UDP alike

using Filter = std::vector<sock_filter>;

bool is_icmp(int protocol) {
  return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
}

void load(Filter& filter, uint16_t how, uint32_t offset) {
  filter.push_back(BPF_STMT(static_cast<uint16_t>(BPF_LD | how), offset));
}

void mask(Filter& filter, uint32_t bits) {
  filter.push_back(BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits));
}

void drop_where(Filter& filter, bool is_equal, uint32_t value) {
  filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value,
                            static_cast<uint8_t>(is_equal ? 0 : 1),
                            static_cast<uint8_t>(is_equal ? 1 : 0)));
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, 0));
}

// Loopback is the sandbox's own, and the pool is the gateway's. TCP to the pool gets here only
// while no name has an address, since it is redirected after that.
void drop_own_addresses(Filter& filter, const net::AddressPool& pool, int protocol) {
  load(filter, BPF_W | BPF_ABS, offsetof(iphdr, daddr));
  drop_where(filter, true, net::kGatewayAddress);
  if (protocol != IPPROTO_TCP) {
    mask(filter, pool.mask());
    drop_where(filter, true, pool.network);
    load(filter, BPF_W | BPF_ABS, offsetof(iphdr, daddr));
  }
  mask(filter, net::AddressPool().mask());
  for (const uint32_t quarter : {0x7f000000, 0x7f400000, 0x7f800000, 0x7fc00000}) {
    if (quarter != pool.network) drop_where(filter, true, quarter);
  }
}

// A raw IPv4 socket sees a packet from its IP header on, and an IPv6 one from the header after.
Filter make_filter(const WatchedNetwork& network, int family, int protocol) {
  Filter filter;
  if (family == AF_INET6) {
    load(filter, BPF_W | BPF_ABS, static_cast<uint32_t>(SKF_NET_OFF + offsetof(ip6_hdr, ip6_dst)));
    drop_where(filter, true, 0);
  } else {
    drop_own_addresses(filter, network.pool, protocol);
    filter.push_back(BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0));
  }
  if (is_icmp(protocol)) {
    load(filter, BPF_B | BPF_IND, 0);
    drop_where(filter, false, family == AF_INET6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO);
  } else if (network.is_dns_everywhere) {
    // Drop DNS replies too, which have port 53 as their source.
    for (const uint32_t offset : {0U, kDestinationPortOffset}) {
      load(filter, BPF_H | BPF_IND, offset);
      drop_where(filter, true, net::kDnsPort);
    }
  }
  if (protocol == IPPROTO_TCP) {
    load(filter, BPF_B | BPF_IND, kTcpFlagsOffset);
    mask(filter, TH_SYN | TH_ACK);
    drop_where(filter, false, TH_SYN);
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, kCopiedBytes));
  return filter;
}

Result<Fd> open_watcher(const WatchedNetwork& network, int family, int protocol) {
  Fd watcher =
      TRY(own(socket(family, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol), kCannotWatch));
  TRY(keep_only_stray_packets(watcher, network, family, protocol));
  const int on = 1;
  if (family == AF_INET6)
    TRY(check(setsockopt(watcher.get(), IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof on),
              kCannotWatch));
  return watcher;
}

// ip route add local default dev lo
Result<> claim_all_addresses(const Fd& routes, int family) {
  const rtmsg route{.rtm_family = static_cast<unsigned char>(family),
                    .rtm_table = RT_TABLE_LOCAL,
                    .rtm_protocol = RTPROT_BOOT,
                    .rtm_scope = RT_SCOPE_HOST,
                    .rtm_type = RTN_LOCAL};
  const std::string body =
      bytes_of(route) + netlink_attribute(RTA_OIF, bytes_of(kLoopbackInterface));
  return netlink_request(routes, netlink_message(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_ACK, body),
                         kCannotWatch);
}

}  // namespace

Result<> keep_only_stray_packets(const Fd& watcher, const WatchedNetwork& network, int family,
                                 int protocol) {
  Filter filter = make_filter(network, family, protocol);
  const sock_fprog program{.len = static_cast<uint16_t>(filter.size()), .filter = filter.data()};
  return check(setsockopt(watcher.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program),
               kCannotWatch);
}

Result<std::vector<Fd>> watch_stray_packets(const WatchedNetwork& network) {
  const Fd routes =
      TRY(own(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), kCannotWatch));
  std::vector<Fd> watchers;
  for (const int family : {AF_INET, AF_INET6}) {
    if (family == AF_INET6 && !network.has_ipv6) continue;
    TRY(claim_all_addresses(routes, family));
    const int icmp = family == AF_INET6 ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    for (const int protocol : {int{IPPROTO_TCP}, int{IPPROTO_UDP}, icmp})
      watchers.push_back(TRY(open_watcher(network, family, protocol)));
  }
  return watchers;
}

std::optional<StrayPacket> read_stray_packet(int watcher) {
  std::array<uint8_t, kCopiedBytes> packet{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control{};
  iovec part{.iov_base = packet.data(), .iov_len = packet.size()};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  if (recvmsg(watcher, &message, MSG_DONTWAIT) < 0) return std::nullopt;

  sockaddr_in v4{.sin_family = AF_INET};
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  const cmsghdr* information = CMSG_FIRSTHDR(&message);
  if (information != nullptr)
    std::memcpy(&v6.sin6_addr, CMSG_DATA(information), sizeof v6.sin6_addr);
  std::memcpy(&v4.sin_addr, &packet[offsetof(iphdr, daddr)], sizeof v4.sin_addr);
  const auto address = net::IpAddress::from_socket(
      information != nullptr ? reinterpret_cast<sockaddr*>(&v6) : reinterpret_cast<sockaddr*>(&v4));
  const size_t port_at =
      (information != nullptr ? 0 : size_t{4} * (packet[0] & 0xf)) + kDestinationPortOffset;
  int protocol = 0;
  socklen_t size = sizeof protocol;
  getsockopt(watcher, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  if (is_icmp(protocol)) return StrayPacket{address.value_or(net::IpAddress())};
  return StrayPacket{address.value_or(net::IpAddress()),
                     static_cast<uint16_t>((packet.at(port_at) << 8) | packet.at(port_at + 1)),
                     protocol == IPPROTO_UDP};
}

}  // namespace redoubt::backend
