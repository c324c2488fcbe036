#include "support/test_user.h"

#include <gtest/gtest.h>

#include "policy/explain.h"
#include "profiles/fit_profile.h"
#include "support/error_text.h"

namespace redoubt {

TestUser::TestUser() {
  host.directory = real_path(top_.make_subdirectory("home/project").value().path()).value();
  host.home = host.real_home = parent_path(host.directory);
  host.user = "tester";
  host.environment = {{"HOME", host.home}};
}

std::string TestUser::write(const std::string& path, std::string_view bytes, mode_t mode) const {
  std::string absolute = expand_path(host.directory, host.home, path);
  EXPECT_EQ(error_text(make_directories(parent_path(absolute), 0700)), "");
  const Directory parent = Directory::open(parent_path(absolute)).value();
  EXPECT_EQ(error_text(parent.replace(base_name(absolute), bytes, mode)), "");
  return absolute;
}

policy::PolicyFlags TestUser::policy_file(std::string_view text) const {
  return {.files = {write("~/policy.toml", text)}};
}

Result<policy::Policy> TestUser::load_policy(const policy::PolicyFlags& flags) const {
  const auto fit = [this](policy::Policy& profile, const policy::ProfileContext& context) {
    return profiles::fit_profile(profile, {host, host.directory, context});
  };
  return TRY(policy::load_policy(
                 {.paths = {host.directory, host.home, host.environment, host.directory},
                  .ceiling_file = ceiling_path(),
                  .user_file = join_path(host.home, ".config/redoubt/policy.toml"),
                  .state_directory = host.state_path(),
                  .project = host.directory,
                  .flags = flags,
                  .fit_profile = fit}))
      .policy;
}

policy::Action TestUser::verdict(std::string_view request, const policy::PolicyFlags& flags,
                                 const Strings& refs) const {
  const Result<policy::Policy> loaded = load_policy(flags);
  EXPECT_EQ(error_text(loaded), "");
  const Halves words = cut(request, ' ');
  const policy::DescribedRequest described{
      .method = std::string(words.before), .url = std::string(words.after), .refs = refs};
  return policy::explain(loaded.value(), described, {}).value().action;
}

}  // namespace redoubt
