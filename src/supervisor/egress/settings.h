#pragma once

#include "policy/proxy.h"

namespace redoubt::supervisor {

// The host settings that outgoing connections need. They are read before anything starts.
struct EgressSettings {
  std::string extra_roots;  // the certificates in the policy's ca_files
  policy::ProxyChoice proxies;
};

// Announces a setting that weakens a protection.
Result<EgressSettings> read_egress_settings(const policy::Policy& policy, const Environment& host);

}  // namespace redoubt::supervisor
