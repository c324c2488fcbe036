#include "base/path.h"
#include "devcontainer/definition.h"
#include "dockerfile/pattern.h"
#include "dockerfile/planner.h"
#include "target.h"

namespace redoubt {
namespace {

bool is_clean(const std::string& path) {
  return path == absolute_path("/", path);
}

void check_step(const dockerfile::Step& step, size_t stage) {
  const auto check_origin = [&](const dockerfile::Origin& from) {
    require(from.kind != dockerfile::Origin::Kind::kStage || from.stage < stage);
  };
  if (step.run) {
    require(!step.run->command.empty() && is_clean(step.run->directory));
    for (const dockerfile::RunMount& mount : step.run->mounts) {
      require(is_clean(mount.target) && mount.target != "/");
      check_origin(mount.from);
    }
  }
  if (!step.copy) return;
  check_origin(step.copy->from);
  for (const dockerfile::Source& source : step.copy->sources) {
    require(source.kind == dockerfile::Source::Kind::kPath
                ? is_clean(source.value)
                : !has_text(source.name, "/") && is_clean("/" + source.name));
  }
}

void fuzz_dockerfile(std::string_view input) {
  const auto plan = dockerfile::plan_build(
      {.file = "F",
       .content = std::string(input),
       .arguments = {{"A", "b c"}},
       .platform = {"linux", "amd64"},
       .images = {{"a", {.environment = {"B=1"}, .on_build = {"ENV C=$B"}}}}});
  require(plan || plan.error().message.starts_with("F"));
  for (size_t i = 0; plan && i < plan->stages.size(); ++i) {
    for (const dockerfile::Step& step : plan->stages[i].steps) check_step(step, i);
  }
}

// The first line is a path. What an exception keeps must not lie in a directory that is skipped.
void fuzz_dockerignore(std::string_view input) {
  const Halves halves = cut(input, '\n');
  const std::string path = absolute_path("/", halves.before).substr(1);
  const auto rules = dockerfile::IgnoreRules::parse(halves.after);
  const std::string parent = parent_path(path);
  if (rules && rules->ignores(parent) && !rules->ignores(path))
    require(rules->may_keep_beneath(parent));
}

void fuzz_devcontainer(std::string_view input) {
  const Halves halves = cut(input, '\0');
  const auto found = devcontainer::read_definition({.project = "/p",
                                                    .file = "d/F",
                                                    .content = std::string(halves.before),
                                                    .environment = {"A=b"},
                                                    .metadata = std::string(halves.after)});
  if (!found) return;
  require(is_clean("/" + found->dockerfile) && is_clean("/" + found->context));
  require(found->project_link.empty() || !is_within("/p", found->project_link));
  require(!contains(found->setup_script, '\0'));
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed is a whole file
std::vector<FuzzTarget> build_targets() {
  return {
      {"dockerfile",
       fuzz_dockerfile,
       {"# escape=`\nARG A=${B:-c}\nFROM a AS b\nENV D \"e\" `\n ${A##*b}${A%c}${A//b/'d'}\n"
        "FROM b\nCOPY --from=0 --chmod=u+x --parents --exclude=*.a x/./[y-z]* /\nEXPOSE 1-2/udp\n",
        "FROM --platform=$BUILDPLATFORM scratch\nRUN --mount=type=cache,target=a,uid=1 "
        "<<-'E'\n\t#!a\n"
        "E\nADD <<F http://a/b c/\n$A\nF\nHEALTHCHECK --retries=1 CMD [\"a\"]\nONBUILD USER a\n"
        "WORKDIR ..\nSHELL [\"a\"]\nVOLUME a\nLABEL a=b\n"}},
      {"dockerignore", fuzz_dockerignore, {"a/b/c\n*\n!**/[a-c]\n# d\n/a/?\\*/**\n"}},
      {"devcontainer",
       fuzz_devcontainer,
       {R"({"build": {"dockerfile": "../a", "args": {"b": "${localEnv:C:d}"}}, /* e */
               "workspaceMount": "source=${localWorkspaceFolder},target=/f", "workspaceFolder": "/f/g",
               "remoteEnv": {"A": "${containerEnv:A}"}, "postCreateCommand": {"h": ["i"], "j": "k'"},})"}}};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace redoubt
