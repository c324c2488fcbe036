#pragma once

#include <string>
#include <string_view>

#include "base/directory.h"
#include "policy/values.h"

namespace redoubt::policy {

constexpr std::string_view kProjectPolicyName = "redoubt.toml";

// A project's own policy file, which is hostile until the user trusts it.
struct ProjectPolicy {
  std::string path;
  Policy policy;
  Strings named_files;  // those in the project that the policy reads or runs
  std::string digest;   // of the very text that was parsed, and of the named files
};

// Nothing where the project has no such file.
Result<std::optional<ProjectPolicy>> read_project_policy(const std::string& project,
                                                         const PathContext& paths);

Result<bool> is_trusted(const std::string& state_directory, const ProjectPolicy& project);
Result<> record_trust(const std::string& state_directory, const ProjectPolicy& project);
std::vector<Error> find_damaged_trust(const Directory& state);

// The text of a policy file, within the limit on its size.
Result<std::string> read_policy_text(int fd, const std::string& path);

}  // namespace redoubt::policy
