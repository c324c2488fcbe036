#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "frontends/cli/command.h"
#include "frontends/cli/sandbox_options.h"
#include "profiles/users_policy.h"
#include "tools/selftest/selftest.h"

namespace redoubt::cli {
namespace {

constexpr const char* kGrantOptions[] = {"policy",     "profile", "allow", "allow-irreversible",
                                         "allow-push", "secret",  "env",   "plain-env",
                                         "read",       "live"};
constexpr const char* kBackendOptions[] = {"backend", "accel", "kernel"};

Result<selftest::Options> read_options(const store::Host& host, const Arguments& arguments) {
  selftest::Options options{.is_root = arguments.has("root"),
                            .wrapper = arguments.value("against")};
  const client::RunRequest request = TRY(as_bad_input(sandbox_request(arguments)));
  for (const std::string name : kBackendOptions) {
    if (!arguments.has(name)) continue;
    // The run starts in another directory.
    const std::string value = name == "kernel"
                                  ? expand_path(host.directory, host.home, request.kernel)
                                  : arguments.value(name);
    options.run_flags.push_back(concat("--", name, "=", value));
  }
  const bool has_grants =
      std::ranges::any_of(kGrantOptions, [&](const char* name) { return arguments.has(name); });
  if (arguments.has("against") && (has_grants || options.is_root || !options.run_flags.empty())) {
    return fail_input("--against tests another sandbox, which takes no policy or back end of ours",
                      "give it alone, or with --json");
  }
  if (arguments.has("against") && !has_text(options.wrapper, "{}")) {
    return fail_input("the command after --against has no {}",
                      "put {} where the program to be sandboxed goes, as in 'bwrap ... {}'");
  }
  // With no project, since telling whether its policy is trusted reads the files that it names.
  if (has_grants)
    options.users_policy = TRY(as_bad_input(profiles::load_users_policy(
                                   host, "", request.policy, profiles::Profiles::kAsBuiltIn)))
                               .policy;
  return options;
}

Result<int> test_self(const store::Host& host, const Arguments& arguments) {
  const selftest::Report report = TRY(run_selftest(host, TRY(read_options(host, arguments))));
  for (const std::string& notice : report.notices) say(notice);
  TRY(print(arguments.has("json") ? report.json() : report.text()));
  if (report.failure) return Failure(*report.failure);
  return report.passed() ? 0 : kRefusedStatus;
}

}  // namespace

Command selftest_command() {
  std::vector<Option> options = with_sandbox_options({});
  std::erase_if(options, [](const Option& option) {
    const std::string_view name = option.name;
    return !contains(kGrantOptions, name) && !contains(kBackendOptions, name) && name != "root";
  });
  options.insert(options.end(),
                 {{"against", "'WRAPPER {}'", "test another sandbox command in place of ours"},
                  {"json", "", "print an array with an object for each check"}});
  return {"selftest",
          "[OPTIONS]",
          "Show, with canaries, what a sandbox on this machine cannot reach.",
          {.options = std::move(options)},
          test_self,
          {"selftest", "selftest --policy redoubt.toml"}};
}

}  // namespace redoubt::cli
