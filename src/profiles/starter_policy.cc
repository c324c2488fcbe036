#include "profiles/starter_policy.h"

#include <dirent.h>

#include <algorithm>
#include <map>

#include "base/glob.h"
#include "base/path.h"
#include "base/unicode.h"
#include "policy/policy_file.h"
#include "policy/rule_text.h"
#include "profiles/git_remotes.h"

namespace redoubt::profiles {
namespace {

struct Sign {
  std::string_view profile;
  std::string_view names;
  // An agent's profile needs its key in every run, so it is only suggested.
  bool is_agent = false;
};

constexpr Sign kSigns[] = {
    {"npm", "package.json"},
    {"pypi", "pyproject.toml requirements*.txt setup.py setup.cfg Pipfile uv.lock"},
    {"cargo", "Cargo.toml"},
    {"go", "go.mod go.work"},
    {"maven", "pom.xml build.gradle build.gradle.kts build.sbt"},
    {"claude", "CLAUDE.md .claude", true},
    {"codex", "AGENTS.md .codex", true},
    {"gemini", "GEMINI.md .gemini", true},
    {"opencode", "opencode.json opencode.jsonc .opencode", true},
};
constexpr std::string_view kOthersCode[] = {"node_modules", "vendor", "third_party", "target",
                                            "build",        "dist",   "venv"};
constexpr int kDeepest = 2;
constexpr size_t kMostDirectories = 500;

// For each profile, the file that suggests it. In a monorepo that may be a few levels down.
std::map<std::string_view, std::string> find_signs(const Directory& project) {
  std::map<std::string_view, std::string> found;
  Strings directories = {""};
  for (size_t next = 0; next < std::min(directories.size(), kMostDirectories); ++next) {
    const std::string at = directories[next];
    auto entries = project.subdirectory(at.empty() ? "." : at)
                       .and_then(&Directory::entries)
                       .value_or(std::vector<DirectoryEntry>());
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    for (const DirectoryEntry& entry : entries) {
      const auto fits = [&](const std::string& pattern) {
        return glob_matches(pattern, entry.name);
      };
      for (const Sign& sign : kSigns) {
        if (std::ranges::any_of(split(sign.names, ' '), fits))
          found.emplace(sign.profile, join_path(at, entry.name));
      }
      if (entry.type == DT_DIR && !entry.name.starts_with('.') &&
          !contains(kOthersCode, entry.name) && std::ssize(split(at, '/')) < kDeepest)
        directories.push_back(join_path(at, entry.name));
    }
  }
  return found;
}

std::string remote_rules(const GitRemote& origin) {
  const bool has_profile = origin.host == "github.com";
  std::string text =
      concat("\n# ", has_profile ? "Pushing to" : "Using", " ", origin.host, origin.path,
             ". A push waits for your approval.\n[[network.rule]]\nhost = ",
             policy::toml_string(origin.host), "\nmethods = [\"GET\", \"POST\"]\npaths = ");
  text += policy::toml_list({origin.path + "/info/refs", origin.path + "/git-*-pack"});
  return text + "\n# refs = [\"refs/heads/agent/*\"]  # these would not\n";
}

}  // namespace

StarterPolicy starter_policy(const Directory& project) {
  auto signs = find_signs(project);
  const std::map<std::string, GitRemote> remotes = read_git_remotes(project.path());
  const GitRemote* origin = remotes.contains("origin") ? &remotes.at("origin") : nullptr;
  if (origin != nullptr && origin->host == "github.com") signs["github"] = "its git remote";

  StarterPolicy starter;
  std::string lines;
  for (const auto& [profile, file] : signs) {
    const auto* sign = std::ranges::find(kSigns, profile, &Sign::profile);
    const bool is_agent = sign != std::end(kSigns) && sign->is_agent;
    if (!is_agent) starter.profiles.emplace_back(profile);
    lines += concat(
        is_agent ? "  # \"" : "  \"", profile, "\",  # for ", printable(file),
        is_agent ? concat("; or add --profile ", profile, " to the runs that need it") : "", "\n");
  }
  starter.text = concat(
      "# What a sandbox of this project may reach. It counts once you have run: redoubt trust\n"
      "version = ",
      policy::kPolicyVersion, "\n\n# Built-in grants; to see them: redoubt profiles\nprofiles = [",
      lines.empty() ? "" : "\n", lines, "]\n", origin != nullptr ? remote_rules(*origin) : "",
      "\n# Any other host asks you first. After a run, redoubt learn prints the rules for what it "
      "used.\n"
      "# [[network.rule]]\n# host = \"api.example.com\"\n# methods = [\"GET\"]\n"
      "\n# Files to keep from the sandbox. Those known to hold credentials are hidden already.\n"
      "# [workspace]\n# hide = [\"fixtures/customers/**\"]\n");
  return starter;
}

}  // namespace redoubt::profiles
