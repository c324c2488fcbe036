#pragma once

#include "ipc/gateway_messages.h"
#include "policy/host_pattern.h"

namespace redoubt::gateway {

// The sandbox's secrets, without their values.
class Placeholders {
 public:
  static Result<Placeholders> from(const std::vector<gateway_protocol::BrokeredSecret>& secrets);

  std::vector<gateway_protocol::Credential> for_host(const net::HostName& host) const;
  const Strings& texts() const { return texts_; }

 private:
  std::vector<std::pair<gateway_protocol::Placeholder, std::vector<policy::HostPattern>>> secrets_;
  Strings texts_;
};

}  // namespace redoubt::gateway
