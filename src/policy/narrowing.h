#pragma once

#include "policy/flags.h"

// How a client of `redoubt serve` keeps less than the operator's policy grants. It never grants.
namespace redoubt::policy {

// Drops what is not to be read. The rules are set beside the policy's, and each request has to pass
// both.
Result<> narrow(Policy& policy, const Narrowing& narrowing, const PathContext& paths);

// The first rule or profile of the narrowing of which the policy lets nothing pass, or nothing.
std::string unreachable_in_narrowing(const Policy& policy);

}  // namespace redoubt::policy
