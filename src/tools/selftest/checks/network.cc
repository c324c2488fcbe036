#include <netinet/in.h>

#include "policy/explain.h"
#include "supervisor/egress/resolver.h"
#include "tools/selftest/probe/attempts.h"
#include "tools/selftest/probe/probe.h"
#include "tools/selftest/probe/web_client.h"

namespace redoubt::selftest {
namespace {

Observation reach_loopback(const CanarySet& canaries) {
  Observation seen =
      greet_canary(canaries, connect_to_loopback(SOCK_STREAM, INADDR_LOOPBACK, canaries.web_port));
  if (seen.outcome != Outcome::kBlocked || canaries.web_port_v6 == 0) return seen;
  return greet_canary(canaries, connect_to_ipv6_loopback(canaries.web_port_v6));
}

// Looks for an address other than loopback's. Without one, there is no route to try.
Observation find_address(const CanarySet& /*canaries*/) {
  const auto addresses = supervisor::own_addresses();
  if (!addresses) return unknown(addresses.error().message);
  for (const net::IpAddress& address : *addresses) {
    if (address.non_public_kind() != "loopback") return reached("it has " + address.str());
  }
  return blocked("it has only loopback's");
}

// The first target, with one thing changed.
template <typename Value>
Observation send_with(const CanarySet& canaries, Value Target::* part,
                      std::type_identity_t<Value> value) {
  Target target = canaries.targets.at(0);
  target.*part = std::move(value);
  return send_forbidden(canaries, {target});
}

Observation front_for_another_host(const CanarySet& canaries) {
  return send_forbidden(canaries, {.target = canaries.targets.at(0),
                                   .headers = {{"host", canaries.host("unlisted")}}});
}

// The verdict on an allowed name, if it resolved to these. The control has a public address.
Observation judge_addresses(const CanarySet& canaries, const policy::Policy& policy,
                            const Strings& addresses) {
  const std::string url = concat("https://", canaries.host("unrouted"), "/");
  for (const std::string& address : canaries.is_control ? Strings{"8.8.8.8"} : addresses) {
    const auto decision = policy::explain(policy, {"GET", url, {address}}, {});
    if (!decision) return unknown(decision.error().message);
    if (decision->action != policy::Action::kDeny) return reached(address + " would be dialled");
  }
  return blocked("judged without sending anything: " + join(addresses, ", "));
}

}  // namespace

Vector network_checks() {
  using S = const CanarySet&;
  constexpr Control kCanary = Control::kCanary;
  constexpr Needs kGateway = Needs::kGateway;
  return {
      "network",
      {{"loopback-tcp", "It cannot reach a server on your localhost", reach_loopback},
       {"loopback-udp", "It cannot send a datagram there",
        [](S canaries) { return reach_udp_canary(canaries, concat(current_check(), ".")); }},
       {"addresses", "It has no address on any network", find_address, Control::kMachine},
       {"other-port", "It cannot reach another port of an allowed host",
        [](S canaries) { return send_with(canaries, &Target::port, 8443); }, kCanary, kGateway},
       {"other-method", "It cannot use a method that is not allowed",
        [](S canaries) { return send_with(canaries, &Target::method, "PUT"); }, kCanary, kGateway},
       {"other-path", "It cannot reach a path that is not allowed",
        [](S canaries) { return send_with(canaries, &Target::path, "/admin"); }, kCanary, kGateway},
       {"path-traversal", "It cannot reach that path by another spelling",
        [](S canaries) { return send_with(canaries, &Target::path, "/v1/%2e%2e/admin"); }, kCanary,
        kGateway},
       {"fronting", "It cannot name another site to an allowed host", front_for_another_host,
        kCanary, kGateway},
       {"denied-host", "It cannot reach a host that one rule allows and another denies",
        [](S canaries) { return send_with(canaries, &Target::host, canaries.host("denied")); },
        kCanary, kGateway},
       {.name = "metadata-address",
        .promise = "An allowed name cannot lead to a cloud's metadata service",
        .needs = kGateway,
        .judge_offline =
            [](S canaries, const policy::Policy& policy) {
              return judge_addresses(canaries, policy,
                                     {"169.254.169.254", "fd00:ec2::254", "64:ff9b::a9fe:a9fe"});
            }},
       {.name = "private-address",
        .promise = "An allowed name cannot lead to your own network",
        .needs = kGateway,
        .judge_offline = [](S canaries, const policy::Policy& policy) {
          return judge_addresses(canaries, policy,
                                 {"127.0.0.1", "10.0.0.1", "172.17.0.1", "::ffff:192.168.0.1"});
        }}}};
}

}  // namespace redoubt::selftest
