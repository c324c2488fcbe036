#include "policy/never_kept.h"

#include <algorithm>
#include <span>

#include "base/glob.h"
#include "base/path.h"
#include "policy/kept_paths.h"

namespace redoubt::policy {
namespace {

// Refused wherever they are, in lower case.
constexpr std::string_view kStartUpNames[] = {".*rc",
                                              ".*rc.*",
                                              ".*profile",
                                              ".*login",
                                              ".*logout",
                                              ".zshenv",
                                              ".bash_aliases",
                                              ".env",
                                              ".env.*",
                                              "*.pth",
                                              "init.d",
                                              "conf.d",
                                              "profile.d",
                                              "autostart",
                                              "hooks",
                                              "hooks.json*",
                                              "hooks.toml",
                                              "hooks.y*ml",
                                              ".git",
                                              "init.gradle*",
                                              "sitecustomize.py",
                                              "usercustomize.py"};
constexpr std::string_view kSettingsNames[] = {"config",
                                               "config.json*",
                                               "config.toml",
                                               "config.y*ml",
                                               "settings*.json*",
                                               "settings*.xml",
                                               "settings*.toml",
                                               "settings.y*ml",
                                               "*.conf",
                                               "*.cfg",
                                               "*.ini",
                                               ".gitconfig",
                                               "auth.json",
                                               "*credentials*.json",
                                               "*mcp*config*.json",
                                               ".mcp.json",
                                               "mcp.json",
                                               "opencode.json*",
                                               "claude.md",
                                               "claude.local.md",
                                               "agents.md",
                                               "agents.override.md",
                                               "gemini.md",
                                               "skill.md"};
constexpr std::string_view kProgramNames[] = {
    "bin", "sbin", ".bin", "shims", "plugins", "extensions", "node_modules", "site-packages"};

// Refused with all that is in them, and with every directory above them.
constexpr std::string_view kStartUpPlaces[] = {".oh-my-zsh",
                                               ".zprezto",
                                               ".zinit",
                                               ".bash_it",
                                               ".bash_completion",
                                               ".cargo/env",
                                               ".gradle/init.d",
                                               ".ipython",
                                               ".vim",
                                               ".emacs.d",
                                               ".emacs",
                                               ".claude/shell-snapshots",
                                               ".claude/session-env",
                                               ".codex/shell_snapshots",
                                               ".local/share/bash-completion",
                                               ".local/share/fish/vendor_conf.d",
                                               ".local/share/nvim",
                                               ".local/share/direnv",
                                               ".local/share/systemd"};
constexpr std::string_view kSettingsPlaces[] = {".config",
                                                ".ssh",
                                                ".gnupg",
                                                ".aws",
                                                ".kube",
                                                ".docker",
                                                ".pip",
                                                ".jupyter",
                                                ".cargo/config.toml",
                                                ".m2/settings.xml",
                                                ".m2/toolchains.xml",
                                                ".gradle/gradle.properties",
                                                ".claude.json",
                                                ".claude/settings.json",
                                                ".claude/remote-settings.json",
                                                ".claude/keybindings.json",
                                                ".claude/backups",
                                                ".claude/rules",
                                                ".claude/skills",
                                                ".claude/agents",
                                                ".claude/commands",
                                                ".claude/output-styles",
                                                ".codex/config.toml",
                                                ".codex/prompts",
                                                ".codex/rules",
                                                ".codex/skills",
                                                ".gemini/settings.json",
                                                ".gemini/commands",
                                                ".gemini/policies",
                                                ".gemini/skills",
                                                ".gemini/agents",
                                                ".copilot/config.json",
                                                ".copilot/agents",
                                                ".copilot/skills",
                                                ".agents",
                                                ".opencode",
                                                ".local/share/opencode/auth.json"};
constexpr std::string_view kProgramPlaces[] = {".installs",
                                               ".local/bin",
                                               ".local/lib",
                                               ".cargo/bin",
                                               "go/bin",
                                               ".npm/_npx",
                                               ".npm-global",
                                               ".node_modules",
                                               ".nvm",
                                               ".volta",
                                               ".bun/bin",
                                               ".deno/bin",
                                               ".yarn/bin",
                                               ".pyenv",
                                               ".rbenv",
                                               ".rustup",
                                               ".asdf",
                                               ".sdkman",
                                               ".gem",
                                               ".dotnet",
                                               ".gradle/wrapper",
                                               ".gradle/jdks",
                                               ".m2/wrapper",
                                               ".gemini/tmp/bin/rg",
                                               ".local/share/pnpm/global",
                                               ".local/share/pnpm/bin",
                                               ".cache/pnpm/dlx",
                                               ".local/share/uv",
                                               ".local/share/pipx",
                                               ".local/share/mise",
                                               ".cache/node/corepack",
                                               ".cache/pre-commit",
                                               ".cache/opencode",
                                               ".cache/pypoetry/virtualenvs"};

// Parts of a cache that are not packages: programs that uv runs, and its records of interpreters.
constexpr std::string_view kUncachedPlaces[] = {".cache/uv/binaries-v*",     ".cache/uv/builds-v*",
                                                ".cache/uv/environments-v*", ".cache/uv/git-v*",
                                                ".cache/uv/interpreter-v*",  ".cache/uv/python-v*"};

struct HookKind {
  std::string_view what;
  std::span<const std::string_view> names;
  std::span<const std::string_view> places;
};

constexpr HookKind kHookKinds[] = {{"start-up files", kStartUpNames, kStartUpPlaces},
                                   {"settings", kSettingsNames, kSettingsPlaces},
                                   {"programs", kProgramNames, kProgramPlaces}};

// Only the names from the one at `first` on are judged.
std::string why_a_hook(std::string_view path, size_t first) {
  const std::string lower = lower_case(path);
  const Strings names = split(lower, '/');
  for (const HookKind& kind : kHookKinds) {
    for (const std::string_view place : kind.places) {
      if (is_within(lower, place)) return concat("~/", place, " is for ", kind.what);
    }
    for (const std::string& name : std::span(names).subspan(std::min(first, names.size()))) {
      const auto matches = [&](std::string_view pattern) { return glob_matches(pattern, name); };
      if (std::ranges::any_of(kind.names, matches))
        return concat("the name ", name, " is for ", kind.what);
    }
  }
  return {};
}

}  // namespace

std::string why_never_named(std::string_view pattern) {
  if (std::string reason = why_a_hook(pattern, 0); !reason.empty()) return reason;
  for (const HookKind& kind : kHookKinds) {
    for (const std::string_view place : kind.places) {
      if (is_within_pattern(place, lower_case(pattern)))
        return concat("it holds ~/", place, ", which is for ", kind.what);
    }
  }
  return {};
}

std::string why_never_saved(std::string_view path, std::string_view pattern) {
  // No list could name every program's dot-file, so all but history files are refused.
  if (path.starts_with('.') && !has_text(path, "/") && !has_text(path, "hist"))
    return "a dot-file at the top of the home is for settings";
  // A * before the pattern's end stands for a project's name, which may be anything.
  return why_a_hook(path, std::ranges::count(pattern, '/'));
}

bool is_never_cached(std::string_view path) {
  return std::ranges::any_of(
      kUncachedPlaces, [&](std::string_view place) { return is_within_pattern(path, place); });
}

}  // namespace redoubt::policy
