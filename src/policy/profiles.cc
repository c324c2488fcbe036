#include "policy/profiles.h"

#include "policy/policy_file.h"

namespace redoubt::policy {

std::vector<Profile> built_in_profiles() {
  return {
#include "policy/profiles.inc"
  };
}

Result<Profile> find_profile(std::string_view name) {
  Strings names;
  for (const Profile& profile : built_in_profiles()) {
    if (equal_ignoring_case(profile.name, trim(name))) return profile;
    names.emplace_back(profile.name);
  }
  return fail(concat("there is no profile '", name, "'"), suggest(name, names));
}

Result<std::string> parse_profile_name(std::string_view text) {
  return std::string(TRY(find_profile(text)).name);
}

Result<Policy> read_profile(const std::string& name, const PathContext& paths) {
  return parse_policy(TRY(find_profile(name)).text, "profile " + name, paths);
}

bool is_from_profile(const NetworkRule& rule, std::string_view name) {
  return rule.origin.starts_with(concat("profile ", name, ":"));
}

bool is_profiles_push_rule(const NetworkRule& rule) {
  return contains(rule.paths, "/*/*/git-receive-pack");
}

}  // namespace redoubt::policy
