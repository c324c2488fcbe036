#pragma once

#include "policy/decision.h"

// How the administrator's policy caps all others. It never grants.
namespace redoubt::policy {

// Lowers the policy's settings to the ceiling's, and refuses a grant that is above it. Rules,
// tunnels and routes are capped later, as each request is judged.
Result<> put_under_ceiling(Policy& policy, Policy ceiling, Strings& notices);
// For the paths that a user has written. A profile's are left out with a notice instead.
Result<> check_keeping_allowed(const Policy& policy, const Policy& ceiling);

Result<> check_backend_allowed(const Policy& policy, std::string_view backend);
Result<> check_root_allowed(const Policy& policy);

// Combines the ceiling's decision with the user's. If they are equally strict the ceiling's is
// reported, since no change by the user would help.
void cap(Decision& decision, Decision of_ceiling, const Policy& ceiling);

// Turns "ask" into "deny" if the policy lets nothing be approved.
Decision unless_unapprovable(const Policy& policy, Decision decision);

}  // namespace redoubt::policy
