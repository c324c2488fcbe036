#pragma once

#include "policy/http_request.h"
#include "policy/policy.h"

// The two grants that reach hosts which nobody has named: a rule for "*", and reading within the
// budget (`unlisted = "read"`).
namespace redoubt::policy {

// How the reason of an allowed read begins.
constexpr std::string_view kReadReason = "read within the budget";

bool allows_every_host(const NetworkRule& rule);
// Whether a rule other than one for "*" allows anything at this host and port.
bool is_allowed_by_name(const Policy& policy, const net::HostName& host, uint16_t port);
// Whether the policy's rules for "*" can allow anything here. They cannot where the place may be
// private, or where the gateway would be given a secret on their account.
bool any_host_covers(const Policy& policy, const net::HostName& host, uint16_t port);
// Refuses what a rule for "*" cannot have.
Result<> check_any_host_rule(const NetworkRule& rule);

// Looks at one policy, and not at its ceiling.
bool reads_unlisted(const Policy& policy);
// In bytes, and no more than the ceiling's.
uint64_t read_budget_of(const Policy& policy);
// Whether the request is of a kind that can be read, if no rule is in its way.
bool could_be_read(const Policy& policy, const HttpRequest& request);
// A built-in profile lists a host such as pypi.org for one client's sake, and does not mean to
// close its pages to reads, as a rule that the user wrote does.
bool leaves_host_readable(const NetworkRule& rule, const net::HostName& host);
// Whether links in this host's replies count. The sandbox has other ways to talk to a host that is
// listed or has a secret, and to a model's API, and so could have any URL echoed.
bool may_offer_links(const Policy& policy, const net::HostName& host);

// What a run says at its start about each of the two grants that it has.
Strings announce_public_grants(const Policy& policy);

}  // namespace redoubt::policy
