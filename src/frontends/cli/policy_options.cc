#include "frontends/cli/policy_options.h"

namespace redoubt::cli {

std::vector<Option> with_policy_options(const std::vector<Option>& own) {
  std::vector<Option> options = {
      {"profile", "NAME",
       "built-in grants for an agent or a registry, from the list in redoubt profiles", true},
      {"policy", "FILE", "a policy file; naming it is trusting it", true},
      {"allow", "RULE",
       "allow requests to 'HOST[:PORT]', or only 'METHOD[,METHOD] HOST[:PORT][/PATH]'; the host * "
       "is any public one",
       true},
      {"allow-irreversible", "RULE", "as --allow, and without asking about what cannot be undone",
       true},
      {"allow-push", "'REPO REF...'",
       "allow git pushes to these refs, as in 'github.com/a/b.git agent/*'", true},
      {"secret", "VAR=HOST[,HOST]",
       "give the sandbox a placeholder for your $VAR, and send the real value only to these hosts, "
       "which a rule must allow",
       true},
      {"env", "VAR[=VALUE]", "pass in or set a variable", true},
      {"plain-env", "VAR[=VALUE]", "as --env, for a variable that looks like a credential", true},
      {"read", "PATH", "let the sandbox read a file or directory of yours", true},
      {"workspace", "DIR", "the project; default: this repository, or this directory"},
      {"no-workspace", "", "start in an empty /workspace"}};
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

policy::PolicyFlags policy_flags(const Arguments& arguments) {
  policy::PolicyFlags flags{.files = arguments.all("policy"),
                            .profiles = arguments.all("profile"),
                            .allow = arguments.all("allow"),
                            .allow_irreversible = arguments.all("allow-irreversible"),
                            .allow_push = arguments.all("allow-push"),
                            .secrets = arguments.all("secret"),
                            .variables = arguments.all("env"),
                            .plain_variables = arguments.all("plain-env"),
                            .read = arguments.all("read"),
                            .publish = arguments.all("publish"),
                            .live = arguments.has("live")};
  for (const char* limit : {"memory", "pids", "cpus", "disk", "journal", "timeout", "tokens"}) {
    if (arguments.has(limit)) flags.limits[limit] = arguments.value(limit);
  }
  return flags;
}

}  // namespace redoubt::cli
