#pragma once

#include <vector>

#include "base/fd.h"
#include "net/address_pool.h"
#include "net/ip_address.h"

// A sandbox has no route to an address that it did not get from its DNS. So that its attempts can
// be recorded, a local route makes every address belong to its loopback. There the kernel refuses
// them at once, or answers a ping, and a raw socket gets a copy of the first packet.
namespace redoubt::backend {

struct WatchedNetwork {
  net::AddressPool pool;
  bool has_ipv6 = false;
  bool is_dns_everywhere = false;  // then no packet to its port is stray
};

// Within a new network namespace, once loopback is up. The sockets are for the supervisor.
Result<std::vector<Fd>> watch_stray_packets(const WatchedNetwork& network);

// Attaches the BPF socket filter for one of those raw sockets.
Result<> keep_only_stray_packets(const Fd& watcher, const WatchedNetwork& network, int family,
                                 int protocol);

struct StrayPacket {
  net::IpAddress address;
  uint16_t port = 0;
  bool is_udp = false;

  // A ping is given as TCP to port 0, where nothing can listen.
  bool is_ping() const { return port == 0 && !is_udp; }
};

// Nothing where none is waiting.
std::optional<StrayPacket> read_stray_packet(int watcher);

}  // namespace redoubt::backend
