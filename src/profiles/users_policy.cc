#include "profiles/users_policy.h"

#include "base/path.h"
#include "policy/policy_file.h"
#include "profiles/fit_profile.h"

namespace redoubt::profiles {
namespace {

policy::PathContext paths_of(const store::Host& host, const std::string& project,
                             const std::string& token) {
  // With no workspace, the user's own sandbox goes by the working directory. A token has none.
  return {.directory = host.directory,
          .home = host.home,
          .variables = host.environment,
          .project = project.empty() && token.empty() ? host.directory : project,
          .token = token,
          .has_workspace = !project.empty()};
}

Result<policy::LoadedPolicy> load_from_all_sources(const store::Host& host,
                                                   const std::string& project,
                                                   const policy::PolicyFlags& flags,
                                                   const std::string& token, Profiles profiles) {
  const std::string settings = host.directory_from("XDG_CONFIG_HOME", ".config");
  return policy::load_policy(
      {.paths = paths_of(host, project, token),
       .ceiling_file = policy::kCeilingPath,
       .user_file = join_path(settings, "redoubt/policy.toml"),
       .state_directory = host.state_path(),
       .project = project,
       .flags = flags,
       .fit_profile = [&](policy::Policy& profile, const policy::ProfileContext& context) {
         if (profiles == Profiles::kAsBuiltIn) return Result<>();
         return fit_profile(profile, {host, project, context, profiles == Profiles::kForConsent});
       }});
}

}  // namespace

Result<policy::LoadedPolicy> load_users_policy(const store::Host& host, const std::string& project,
                                               const policy::PolicyFlags& flags,
                                               Profiles profiles) {
  return load_from_all_sources(host, project, flags, "", profiles);
}

Result<policy::LoadedPolicy> load_owners_policy(const store::Host& host, const std::string& project,
                                                const policy::PolicyFlags& flags,
                                                const std::string& token) {
  return load_from_all_sources(host, project, flags, token, Profiles::kFitted);
}

}  // namespace redoubt::profiles
