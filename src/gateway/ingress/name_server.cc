#include "gateway/ingress/name_server.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>

#include <algorithm>

#include "net/sandbox_network.h"

namespace redoubt::gateway {
namespace {

constexpr uint16_t kTypeSvcb = 64;
constexpr uint16_t kTypeHttps = 65;
// Resolvers ask for these beside an address, and do as well without them.
constexpr uint16_t kOptionalTypes[] = {ns_t_aaaa, ns_t_cname, kTypeSvcb, kTypeHttps};

constexpr std::string_view kIpv6LoopbackName =
    "1.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.ip6.arpa";

bool is_in_zone(const std::string& name, std::string_view zone) {
  return name == zone || name.ends_with(concat(".", zone));
}

bool asks_for(const DnsQuery& query, uint16_t type) {
  return query.type == type || query.type == ns_t_any;
}

DnsAnswer resolve_locally(const DnsQuery& query, uint32_t address) {
  if (asks_for(query, ns_t_a)) return {.type = ns_t_a, .data = encode_dns_address(address)};
  if (query.type != ns_t_aaaa || address != INADDR_LOOPBACK) return {};
  return {.type = ns_t_aaaa, .data = std::string(NS_IN6ADDRSZ - 1, '\0') + '\1'};
}

// Of a name such as 2.0.64.127.in-addr.arpa.
std::optional<uint32_t> reversed_address(const std::string& name) {
  constexpr std::string_view kZone = ".in-addr.arpa";
  in_addr reversed{};
  if (!name.ends_with(kZone) ||
      inet_pton(AF_INET, name.substr(0, name.size() - kZone.size()).c_str(), &reversed) != 1) {
    return std::nullopt;
  }
  return __builtin_bswap32(ntohl(reversed.s_addr));
}

}  // namespace

NameServer::Reply NameServer::answer(std::string_view packet) {
  Reply reply;
  if (const auto query = DnsQuery::parse(packet))
    reply.packet = encode_dns_reply(*query, resolve(*query, reply));
  return reply;
}

DnsAnswer NameServer::resolve(const DnsQuery& query, Reply& reply) {
  if (query.error != 0) return {.code = query.error};
  if (query.query_class != ns_c_in && query.query_class != ns_c_any) return {.code = ns_r_refused};
  if (query.labels.empty()) return decline(query, ".", reply);
  const auto has_dot = [](const std::string& label) { return has_text(label, "."); };
  const auto host = net::HostName::parse(join(query.labels, "."));
  if (!host || std::ranges::any_of(query.labels, has_dot)) return {.code = ns_r_nxdomain};

  const std::string& name = host->str();
  // RFC 6761 reserves these zones, but a route may give a name in one another meaning.
  if (name == "localhost" || !contains(settings_.routed_names, name)) {
    if (is_in_zone(name, "localhost")) return resolve_locally(query, INADDR_LOOPBACK);
    if (name == net::kSandboxHostName) return resolve_locally(query, net::kSandboxHostAddress);
    if (is_in_zone(name, "invalid")) return {.code = ns_r_nxdomain};
    if (is_in_zone(name, "arpa")) return resolve_address(query, name);
  }
  return resolve_host(query, *host, reply);
}

DnsAnswer NameServer::resolve_host(const DnsQuery& query, const net::HostName& name, Reply& reply) {
  if (!addresses_.contains(name)) {
    reply.is_over_limit = names_.size() == most_names();
    if (reply.is_over_limit) {
      return {.code = ns_r_refused,
              .explanation = "redoubt: this sandbox has looked up too many names"};
    }
    addresses_.emplace(name, settings_.pool.first_address() + static_cast<uint32_t>(names_.size()));
    names_.push_back(name);
    reply.new_name = name;
  }
  if (asks_for(query, ns_t_a))
    return {.type = ns_t_a, .data = encode_dns_address(addresses_.at(name))};
  return contains(kOptionalTypes, query.type) ? DnsAnswer() : decline(query, name.str(), reply);
}

DnsAnswer NameServer::resolve_address(const DnsQuery& query, const std::string& name) const {
  const uint32_t address = reversed_address(name).value_or(0);
  std::string host;
  if (address == INADDR_LOOPBACK || name == kIpv6LoopbackName) {
    host = "localhost";
  } else if (address == net::kSandboxHostAddress) {
    host = net::kSandboxHostName;
  } else if (const auto known = name_at(address)) {
    host = known->str();
  }
  if (host.empty()) return {.code = ns_r_nxdomain};
  if (!asks_for(query, ns_t_ptr)) return {};
  return {.type = ns_t_ptr, .data = encode_dns_name(host)};
}

// An empty answer and not an error, after which clients would retry or give up on the name.
DnsAnswer NameServer::decline(const DnsQuery& query, const std::string& name, Reply& reply) {
  if (unserved_.size() < kMaxNames && unserved_.emplace(name, query.type).second)
    reply.unserved = {.name = name, .type = dns_type_name(query.type)};
  const bool is_transfer = query.type == ns_t_axfr || query.type == ns_t_ixfr;
  return {.code = is_transfer ? ns_r_refused : ns_r_noerror,
          .explanation = "redoubt: a sandbox's DNS has only addresses, and asks no other server"};
}

std::optional<net::HostName> NameServer::name_at(uint32_t address) const {
  const uint32_t first = settings_.pool.first_address();
  if (address < first || address - first >= names_.size()) return std::nullopt;
  return names_[address - first];
}

size_t NameServer::most_names() const {
  return std::min(kMaxNames, settings_.pool.capacity());
}

}  // namespace redoubt::gateway
