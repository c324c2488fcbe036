#pragma once

#include <string>
#include <string_view>

#include "policy/policy.h"
#include "policy/values.h"

namespace redoubt::policy {

constexpr int kPolicyVersion = 1;
constexpr size_t kMaxPolicySize = size_t{1} << 20;
constexpr const char* kCeilingPath = "/etc/redoubt/policy.toml";

// `name` is what errors and origins call the file.
Result<Policy> parse_policy(std::string_view text, const std::string& name,
                            const PathContext& paths);
Result<Policy> parse_ceiling(std::string_view text, const std::string& name,
                             const PathContext& paths);

}  // namespace redoubt::policy
