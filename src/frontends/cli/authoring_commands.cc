// init and learn: getting to a good policy. Neither starts or sends anything.
#include "base/embedded.h"
#include "base/report.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "lifecycle/learn.h"
#include "policy/trust.h"
#include "profiles/starter_policy.h"
#include "store/project.h"

EMBEDDED_FILE(policy_schema)

namespace redoubt::cli {
namespace {

Result<int> init(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("schema")) return print(policy_schema()).map([] { return 0; });
  const Directory project = TRY(Directory::open(
      TRY(as_bad_input(store::choose_project(host, arguments.value("workspace"))))));
  const profiles::StarterPolicy starter = profiles::starter_policy(project);
  if (arguments.has("print")) return print(starter.text).map([] { return 0; });
  const std::string name(policy::kProjectPolicyName);
  if (project.has(name)) {
    return fail(project.path_of(name) + " exists already, and is left as it is",
                "to see what would be written: redoubt init --print");
  }
  TRY(project.create(name, starter.text, 0644));
  say(concat(
      "wrote ", project.path_of(name),
      starter.profiles.empty() ? "" : ", with the profiles " + join(starter.profiles, ", ")));
  say_more("read it, and then: redoubt trust");
  return 0;
}

Result<int> learn(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const std::string id = TRY(sandboxes.find_journal(arguments.word(0)));
  TRY(print(TRY(lifecycle::learn_policy(sandboxes.state().directory(), id))));
  return 0;
}

}  // namespace

Command init_command() {
  return {"init",
          "[OPTIONS]",
          "Write a redoubt.toml from what this project uses.",
          {.options = {{"print", "", "print the policy, and write nothing"},
                       {"schema", "", "print the JSON Schema of policy files, for an editor"},
                       {"workspace", "DIR",
                        "the project; default: this repository, or this directory"}}},
          init,
          {"init", "init --print"}};
}

Command learn_command() {
  return {"learn",
          "[NAME]",
          "Print the narrowest policy that covers what a sandbox was allowed.",
          {.most_words = 1},
          learn,
          {"learn", "learn work"}};
}

}  // namespace redoubt::cli
