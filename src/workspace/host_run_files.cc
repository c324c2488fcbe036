#include "workspace/host_run_files.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "workspace/harmless_dot_files.h"

namespace redoubt::workspace {
namespace {

struct NameMatch {
  std::string_view reason;
  HeldKind kind = HeldKind::kOther;
};

constexpr NameMatch kNotHeld = {"", HeldKind::kNone};
constexpr NameMatch kHook = {kHookReason, HeldKind::kHook};
constexpr NameMatch kWorkflow = {"a CI workflow", HeldKind::kWorkflow};
constexpr NameMatch kAgentSettings = {"an agent's settings or instructions",
                                      HeldKind::kAgentSettings};
constexpr NameMatch kDotFile = {"a dot-file, which some tool of yours may run or obey",
                                HeldKind::kDotFile};

// Each name is matched against every part of a path, so a directory stands for all that is in it.
struct Kind {
  NameMatch result;
  std::string_view names;
};

constexpr Kind kHeld[] = {
    {kHook,
     ".husky .githooks .git-hooks .pre-commit-config.y*ml lefthook*.y*ml .lefthook* "
     "lefthook.toml .overcommit.yml .huskyrc* .lintstagedrc* lint-staged.config.*"},
    {{"git settings"}, ".gitmodules .gitattributes .gitconfig .lfsconfig"},
    {{"editor settings"},
     ".vscode *.code-workspace .idea .run .zed .fleet .helix .vim .vimrc .exrc "
     ".lvimrc .nvimrc .nvim.lua .lazy.lua .neoconf.json .dir-locals*.el "
     "*.sublime-project .theia _vimrc _exrc"},
    {{"run on entering the directory"},
     ".envrc .direnv .autoenv* mise.toml mise.*.toml miserc.toml .mise* .rtx*.toml .tool-versions "
     ".rvmrc .gdbinit .lldbinit rust-toolchain rust-toolchain.toml devbox.json"},
    {kWorkflow,
     ".gitlab-ci.yml .circleci .buildkite .travis.yml jenkinsfile "
     "azure-pipelines.y*ml bitbucket-pipelines.yml .drone.yml .woodpecker* "
     "appveyor.yml .appveyor.yml buildspec*.y*ml appspec.y*ml jenkinsfile.* "
     "*.jenkinsfile azure-pipelines-*.y*ml cloudbuild*.y*ml cloudbuild.json codemagic.y*ml "
     "bitrise.y*ml codefresh.y*ml buildkite.y*ml amplify.y*ml wercker.yml zuul.yaml zuul.d "
     "atlantis.y*ml renovate.json* netlify.toml .cirrus.* .semaphore .teamcity .tekton"},
    {{"a development container"}, ".devcontainer .devcontainer.json devcontainer.json .gitpod.yml"},
    {kAgentSettings,
     ".claude .claude.json claude.md claude.local.md agents.md agents.override.md .agents .codex "
     ".gemini gemini.md .cursor .cursorrules .windsurf .windsurfrules .clinerules .roo .roomodes "
     ".continue .aider.conf.yml .amazonq .kiro .junie .opencode opencode.json* "
     "copilot-instructions.md .qwen qwen.md agent.md warp.md crush.md crush.json"},
    {{"MCP settings"}, ".mcp.json mcp.json mcp_config.json"},
    {{"redoubt's policy"}, "redoubt.toml"},
};

// Directories whose entries are obeyed under names that mean nothing elsewhere.
struct PartlyHeld {
  std::string_view directories;
  Kind entries;
};

constexpr PartlyHeld kPartlyHeld[] = {
    {".github", {kAgentSettings, "hooks instructions agents prompts chatmodes skills"}},
    {".github .gitea .forgejo .gitlab",
     {kWorkflow, "workflows actions ci codeowners dependabot.yml"}},
    {"mise", {{"run on entering the directory"}, "config.toml config.*.toml conf.d"}},
};

// Packages ship their authors' settings, which no tool reads from there.
constexpr std::string_view kPackageDirectories[] = {
    "node_modules",  "site-packages", "bower_components", "jspm_packages",
    "vendor/bundle", ".pnpm-store",   ".yarn/cache",      ".yarn/unplugged"};
// These have packages further down. Beside those, a listed name such as CLAUDE.md is still held.
constexpr std::string_view kEnvironmentDirectories[] = {".venv", "venv",           ".tox",
                                                        ".nox",  "__pypackages__", ".pixi/envs"};

constexpr Kind kNoteworthy[] = {
    {{"can run scripts on install"},
     "package.json setup.py setup.cfg pyproject.toml gemfile "
     "*.gemspec composer.json binding.gyp .npmrc .yarnrc* .pnpmfile.cjs"},
    {{"a build file"},
     "makefile gnumakefile *.mk cmakelists.txt *.cmake meson.build configure "
     "configure.ac build.rs cargo.toml .cargo pom.xml *.gradle *.gradle.kts gradlew "
     "mvnw justfile taskfile.y*ml rakefile dockerfile* *compose.y*ml build.bazel "
     "*.csproj tox.ini noxfile.py conftest.py *.nix install.sh"},
};

NameMatch match(std::span<const Kind> kinds, const Strings& parts) {
  for (const Kind& kind : kinds) {
    const auto fits = [&](const std::string& part) { return matches_any_name(kind.names, part); };
    if (std::ranges::any_of(parts, fits)) return kind.result;
  }
  return kNotHeld;
}

// Where the outermost of some directories is in a path in lower case; at its end if none is.
struct NamePlace {
  size_t start = 0;
  size_t length = 0;
};

NamePlace find_outermost(std::span<const std::string_view> directories, std::string_view path) {
  for (size_t start = 0; start < path.size();) {
    const std::string_view rest = path.substr(start);
    for (const std::string_view name : directories) {
      if (rest.starts_with(name) && (rest.size() == name.size() || rest[name.size()] == '/'))
        return {start, name.size()};
    }
    start += cut(rest, '/').before.size() + 1;
  }
  return {path.size(), 0};
}

NamePlace find_dependency_tree(std::string_view path) {
  const NamePlace packages = find_outermost(kPackageDirectories, path);
  const NamePlace environment = find_outermost(kEnvironmentDirectories, path);
  return packages.start < environment.start ? packages : environment;
}

// The parts of a path in lower case, up to any directory of packages.
Strings own_parts(std::string_view path) {
  return split(path.substr(0, find_outermost(kPackageDirectories, path).start), '/');
}

NameMatch judge_path(std::string_view path) {
  const std::string folded = lower_case(path);
  const Strings all_parts = split(folded, '/');
  if (contains(all_parts, ".git"))
    return contains(all_parts, "hooks") ? kHook : NameMatch{"git settings"};
  const Strings parts = own_parts(folded);
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const auto& [directories, entries] : kPartlyHeld) {
      // The directory's own name may be given to a link.
      if (matches_any_name(directories, parts[i]) &&
          (i + 1 == parts.size() || matches_any_name(entries.names, parts[i + 1]))) {
        return entries.result;
      }
    }
  }
  if (const NameMatch found = match(kHeld, parts); found.kind != HeldKind::kNone) return found;
  const Strings outside = split(folded.substr(0, find_dependency_tree(folded).start), '/');
  return has_unknown_dot_name(outside) ? kDotFile : kNotHeld;
}

}  // namespace

std::string_view why_held(std::string_view path) {
  return judge_path(path).reason;
}

HeldKind held_kind(std::string_view path) {
  return judge_path(path).kind;
}

std::string_view dependency_tree_of(std::string_view path) {
  const NamePlace tree = find_dependency_tree(lower_case(path));
  return tree.length == 0 ? "" : path.substr(0, tree.start + tree.length);
}

bool is_among_dependencies(std::string_view path) {
  return !dependency_tree_of(path).empty();
}

std::string_view why_noteworthy(std::string_view path) {
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  const bool is_installed = has_text(path, "-packages/");
  if ((is_installed && name.ends_with(".pth")) || name == "sitecustomize.py" ||
      name == "usercustomize.py") {
    return "run whenever Python starts";
  }
  return match(kNoteworthy, own_parts(lower_case(path))).reason;
}

}  // namespace redoubt::workspace
