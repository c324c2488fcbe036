#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Where a profile's rules have its API.
struct Provider {
  std::string_view host;
  std::string_view prefix;  // the part of each path that a base URL includes
};

// The endpoint that a base URL names, or without one the provider's own. Plain HTTP is accepted
// only on this machine's loopback.
Result<policy::ServiceEndpoint> parse_service_endpoint(const UserSetup& user, Provider provider,
                                                       const UserValue& url);

// Moves the profile's rules and secrets from the provider to the endpoint at `url`, and sets
// `variables` to that URL. Over plain HTTP no secret is sent, so the profile then has none.
Result<policy::ServiceEndpoint> move_to_endpoint(policy::Policy& profile, const UserSetup& user,
                                                 Provider provider, const UserValue& url,
                                                 const Strings& variables);

bool is_plain_http(const policy::ServiceEndpoint& endpoint);
// Clients refuse to start with no key, even for a server that wants none.
constexpr const char* kNoKey = "none";

// A copy of a rule, for the same requests at the endpoint.
policy::NetworkRule rule_at(const policy::ServiceEndpoint& endpoint, policy::NetworkRule rule);
policy::HostPattern host_pattern_of(const policy::ServiceEndpoint& endpoint);

}  // namespace redoubt::profiles
