#pragma once

#include "policy/policy.h"

// A policy on its way to the gateway.
namespace redoubt::policy {

// Only what verdicts on traffic depend on. Where a secret comes from is left out.
std::string pack_network_policy(const Policy& policy);
Result<Policy> unpack_network_policy(std::string_view bytes);

}  // namespace redoubt::policy
