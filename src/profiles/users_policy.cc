#include "profiles/users_policy.h"

#include "base/path.h"
#include "policy/policy_file.h"
#include "profiles/fit_profile.h"

namespace redoubt::profiles {

Result<policy::LoadedPolicy> load_users_policy(const store::Host& host, const std::string& project,
                                               const policy::PolicyFlags& flags,
                                               Profiles profiles) {
  const std::string settings = host.directory_from("XDG_CONFIG_HOME", ".config");
  return policy::load_policy(
      {.paths = {.directory = host.directory,
                 .home = host.home,
                 .variables = host.environment,
                 .project = project.empty() ? host.directory : project},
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

}  // namespace redoubt::profiles
