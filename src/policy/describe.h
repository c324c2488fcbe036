#pragma once

#include <string>

#include "policy/policy.h"

namespace redoubt::policy {

// For the journal. Variables appear by name alone, and secrets without their sources' arguments.
std::string policy_json(const Policy& policy);

enum class VariableValues : uint8_t { kShown, kHidden };
// For a person about to trust it: one line a grant.
Strings describe_grants(const Policy& policy, VariableValues values_are = VariableValues::kShown);

}  // namespace redoubt::policy
