#include "gateway/broker/placeholders.h"

#include <algorithm>

namespace redoubt::gateway {

Result<Placeholders> Placeholders::from(
    const std::vector<gateway_protocol::BrokeredSecret>& secrets) {
  Placeholders made;
  for (const gateway_protocol::BrokeredSecret& secret : secrets) {
    std::vector<policy::HostPattern> hosts;
    for (const std::string& host : secret.hosts)
      hosts.push_back(TRY(policy::HostPattern::parse(host)));
    made.secrets_.emplace_back(secret.placeholder, std::move(hosts));
    made.texts_.push_back(secret.placeholder.text);
  }
  return made;
}

std::vector<gateway_protocol::Credential> Placeholders::for_host(const net::HostName& host) const {
  std::vector<gateway_protocol::Credential> found;
  for (const auto& [placeholder, hosts] : secrets_) {
    if (std::ranges::any_of(hosts,
                            [&](const policy::HostPattern& one) { return one.matches(host); }))
      found.push_back({.placeholder = placeholder});
  }
  return found;
}

}  // namespace redoubt::gateway
