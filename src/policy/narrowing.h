#pragma once

#include "policy/flags.h"

// How a client of `redoubt serve` keeps less than the operator's policy grants. It never grants.
namespace redoubt::policy {

// Drops the read grants that the client did not ask for. Its rules become a second policy, and each
// request has to pass both.
Result<> narrow(Policy& policy, const Narrowing& narrowing, const PathContext& paths);

// The origin of the first rule or profile in the narrowing that the policy blocks entirely, or an
// empty string.
std::string unreachable_in_narrowing(const Policy& policy);

}  // namespace redoubt::policy
