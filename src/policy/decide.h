#pragma once

#include <span>
#include <string>

#include "net/ip_address.h"
#include "policy/decision.h"
#include "policy/http_request.h"

// Every verdict on network traffic. All of it is pure.
namespace redoubt::policy {

Decision decide(const Policy& policy, const HttpRequest& request);

// What the body must be examined for. Until it has been, `decide` assumes that it is harmless,
// unless the request is a push.
std::vector<net::Examination> needed_examinations(const Policy& policy, const HttpRequest& request);

// Whether a request to this host may carry no credential but a brokered one.
bool refuses_foreign_credentials(const Policy& policy, const net::HostName& host);

// Whether any request to the host could be allowed.
Decision decide_name(const Policy& policy, const net::HostName& host);
// Returns nullopt if connections to this port are inspected.
std::optional<Decision> decide_tunnel(const Policy& policy, const net::HostName& host,
                                      uint16_t port);

// Whether any request or tunnel to this place could be allowed without an approval. The supervisor
// gives the gateway connections by this alone.
bool may_connect(const Policy& policy, const net::HostName& host, uint16_t port);

// A refusal where a name resolves to any address that is not public, or is one of the host's own.
// With `may_be_private`, another machine of a private network passes.
std::optional<Decision> refuse_addresses(const Endpoint& destination,
                                         std::span<const net::IpAddress> addresses,
                                         std::span<const net::IpAddress> own_addresses,
                                         bool may_be_private = false);
// True of a registry that the user has accepted and that has TLS, unless there is a ceiling.
bool may_be_private(const Policy& policy, const Endpoint& destination);

}  // namespace redoubt::policy
