#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/values.h"

namespace redoubt::policy {

// A policy file from profiles/, built into the program. Its first line says what it is for.
struct Profile {
  std::string_view name;
  std::string_view text;
};

std::vector<Profile> built_in_profiles();
Result<Profile> find_profile(std::string_view name);
Result<std::string> parse_profile_name(std::string_view text);
Result<Policy> read_profile(const std::string& name, const PathContext& paths);
bool is_from_profile(const NetworkRule& rule, std::string_view name);

// A profile's push rule exists only so that a push is asked about. In a ceiling or a narrowing
// nothing asks by default, so there the rule is left out.
bool is_profiles_push_rule(const NetworkRule& rule);

}  // namespace redoubt::policy
