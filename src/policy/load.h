#pragma once

#include <functional>
#include <string>

#include "policy/flags.h"
#include "policy/policy.h"
#include "policy/saved_grants.h"

namespace redoubt::policy {

// What a built-in profile is adapted to.
struct ProfileContext {
  std::string name;
  const Policy& written;  // the sum of the policy files and flags
  const Policy* ceiling;  // null where there is none
  Strings& notices;
};

struct PolicySources {
  PathContext paths;
  std::string ceiling_file;
  std::string user_file;
  std::string state_directory;
  std::string project;  // empty where there is none
  PolicyFlags flags;
  // Fits a built-in profile to the user's own set-up of its program.
  std::function<Result<>(Policy&, const ProfileContext&)> fit_profile;
};

struct LoadedPolicy {
  Policy policy;
  // Every file that shaped the policy or that it names. A sandbox's changes to these need the
  // user's trust.
  Strings files;
  Strings notices;
  SavedGrants saved_grants;
};

// Adds together the profiles, the user's file, the project's, --policy files and the flags, and
// puts the sum under the ceiling.
Result<LoadedPolicy> load_policy(const PolicySources& sources);

// Nothing where there is no such file.
Result<std::optional<Policy>> read_ceiling(const std::string& path, const PathContext& paths);

}  // namespace redoubt::policy
