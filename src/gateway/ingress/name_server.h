#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/ingress/dns_message.h"
#include "ipc/gateway_messages.h"
#include "ipc/gateway_records.h"
#include "net/host_name.h"

namespace redoubt::gateway {

constexpr size_t kMaxNames = 16384;

// The sandbox's DNS. It asks no real server, so a query carries nothing out. Every name gets a
// synthetic address of its own, by which the gateway later knows what a connection is for.
class NameServer {
 public:
  explicit NameServer(gateway_protocol::DnsSettings settings) : settings_(std::move(settings)) {}

  struct Reply {
    std::string packet;  // empty where the query deserves none
    std::optional<net::HostName> new_name;
    std::optional<gateway_protocol::QueryUnserved> unserved;  // the first time that it is asked
    bool is_over_limit = false;
  };
  Reply answer(std::string_view packet);

  std::optional<net::HostName> name_at(uint32_t address) const;
  size_t most_names() const;

 private:
  DnsAnswer resolve(const DnsQuery& query, Reply& reply);
  DnsAnswer resolve_host(const DnsQuery& query, const net::HostName& name, Reply& reply);
  DnsAnswer resolve_address(const DnsQuery& query, const std::string& name) const;
  DnsAnswer decline(const DnsQuery& query, const std::string& name, Reply& reply);

  gateway_protocol::DnsSettings settings_;
  std::map<net::HostName, uint32_t> addresses_;
  std::vector<net::HostName> names_;
  std::set<std::pair<std::string, uint16_t>> unserved_;
};

}  // namespace redoubt::gateway
