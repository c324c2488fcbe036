#include "backend/container/network.h"

#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "backend/container/namespaces.h"
#include "backend/container/redirect.h"
#include "backend/container/stray_packets.h"
#include "base/file.h"
#include "net/loopback.h"
#include "net/sandbox_network.h"
#include "net/wildcard_socket.h"

namespace redoubt::backend {
namespace {

Result<> bring_up_loopback() {
  const Fd control =
      TRY(own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = IFF_UP;
  TRY(check(ioctl(control.get(), SIOCSIFFLAGS, &request), "cannot bring up loopback"));

  // With only 127.0.0.1, getaddrinfo's AI_ADDRCONFIG concludes that the machine has no IPv4.
  ifreq alias{.ifr_ifrn = {"lo:0"}};
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(net::kGatewayAddress)}};
  std::memcpy(&alias.ifr_addr, &address, sizeof address);
  return check(ioctl(control.get(), SIOCSIFADDR, &alias), "cannot give loopback an address");
}

// The kernel compares the two ends as host ids, which have to ascend too.
std::string ping_groups(const LaunchPlan& plan) {
  if (!plan.root_ids) return concat(getegid(), " ", getegid());
  const confine::IdLine& groups = plan.root_ids->groups;
  return concat(groups.own_on_host < groups.first ? groups.own : 1, " ", confine::kMappedIds - 1);
}

bool is_raw(const Fd& socket) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_RAW;
}

}  // namespace

std::vector<int> NetworkSockets::descriptors() const {
  std::vector<int> all = {netfilter.get(), dns.get()};
  for (const auto* group : {&listeners, &watchers}) {
    for (const Fd& socket : *group) all.push_back(socket.get());
  }
  return all;
}

NetworkSockets NetworkSockets::from(std::vector<Fd> descriptors) {
  NetworkSockets sockets{.netfilter = std::move(descriptors.at(0)),
                         .dns = std::move(descriptors.at(1))};
  for (Fd& socket : descriptors) {
    if (socket)
      (is_raw(socket) ? sockets.watchers : sockets.listeners).push_back(std::move(socket));
  }
  return sockets;
}

Result<NetworkSockets> enter_new_network(const LaunchPlan& plan) {
  TRY(check_new_namespace(unshare(CLONE_NEWNET), "network"));
  TRY(bring_up_loopback());
  // Low ports are a convenience, so a read-only /proc/sys, as in Docker, does not stop the run.
  ignore_failure(write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"));
  // Likewise ICMP echo sockets, with which ping needs no capability.
  ignore_failure(write_file("/proc/sys/net/ipv4/ping_group_range", ping_groups(plan)));

  NetworkSockets sockets;
  sockets.netfilter = TRY(or_fix(own(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER),
                                     "cannot open a netfilter socket"),
                                 kNetfilterFix));
  sockets.listeners.push_back(
      TRY(net::bind_socket(SOCK_STREAM, net::kGatewayAddress, net::kGatewayPort)));
  for (const uint16_t port : plan.routed_ports) {
    for (Fd& listener : TRY(net::listen_on_localhost(port)))
      sockets.listeners.push_back(std::move(listener));
  }
  // Some clients hard-code their DNS server, so ours listens on every address, unless the user
  // routes or publishes port 53.
  const bool has_ipv6 = net::has_ipv6_loopback();
  const bool is_dns_everywhere =
      !contains(plan.routed_ports, net::kDnsPort) && !contains(plan.published_ports, net::kDnsPort);
  sockets.dns =
      TRY(is_dns_everywhere ? net::bind_to_all_addresses(SOCK_DGRAM, net::kDnsPort, has_ipv6)
                            : net::bind_socket(SOCK_DGRAM, net::kGatewayAddress, net::kDnsPort));
  if (is_dns_everywhere)
    sockets.listeners.push_back(
        TRY(net::bind_to_all_addresses(SOCK_STREAM, net::kDnsPort, has_ipv6)));
  sockets.watchers = TRY(watch_stray_packets({plan.address_pool, has_ipv6, is_dns_everywhere}));
  return sockets;
}

}  // namespace redoubt::backend
