#include "profiles/claude.h"

#include <algorithm>

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "profiles/fit_profile.h"
#include "profiles/managed_file.h"
#include "profiles/named_programs.h"

namespace redoubt::profiles {
namespace {

std::string managed_path(std::string_view name) {
  return join_path(kClaudeManagedDirectory, name);
}

// In the order in which Claude Code merges them.
Strings managed_settings_paths() {
  const std::string directory = managed_path("managed-settings.d");
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  Strings paths;
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (entry.name.ends_with(".json") && !entry.name.starts_with('.'))
      paths.push_back(join_path(directory, entry.name));
  }
  std::ranges::sort(paths);
  paths.insert(paths.begin(), managed_path("managed-settings.json"));
  return paths;
}

Result<ClaudeSettings> read_claude_settings(const UserSetup& user) {
  const store::Host& host = user.host;
  ClaudeSettings claude{.directory = host.directory_from("CLAUDE_CONFIG_DIR", ".claude")};
  claude.state = TRY(read_claude_state(user));
  claude.own = TRY(user.read_settings(join_path(claude.directory, "settings.json")));
  for (const std::string& path : managed_settings_paths())
    claude.managed.push_back(TRY(user.read_settings(path)));
  return claude;
}

Result<> bring_managed_settings(policy::Policy& profile, const UserSetup& user,
                                const ClaudeSettings& claude) {
  for (const UserSettings& file : claude.managed) bring_managed_file(profile, user, file);
  bring_managed_file(profile, user, TRY(user.read_settings(managed_path("managed-mcp.json"))));
  const std::string instructions = managed_path("CLAUDE.md");
  if (is_regular_file(instructions))
    profile.etc_files[instructions] = TRY(or_fix(read_file(instructions), "make it readable"));
  return {};
}

// Claude Code's own sandbox cannot start within another, and then every Bash call fails. A managed
// setting is the only file that beats a project's. If the organisation has set it, that value is
// kept.
Result<> switch_off_inner_sandbox(policy::Policy& profile, const UserSetup& user,
                                  const ClaudeSettings& claude) {
  const UserSettings* managed = nullptr;
  for (const UserSettings& file : claude.managed) {
    if (file.settings["sandbox"]["enabled"].exists()) managed = &file;
  }
  if (managed != nullptr && managed->settings["sandbox"]["enabled"].scalar() == "true") {
    user.notice(concat(managed->path, " turns on Claude Code's own sandbox, which cannot start ",
                       "within this one, so Bash calls may fail; ask its administrator"));
    return {};
  }
  JsonValue off;
  off.object_at("sandbox").set_flag("enabled", false);
  const std::string path = managed_path("managed-settings.d/redoubt.json");
  profile.etc_files.emplace(path, rootfs::format_settings(path, off));
  // Settings from the organisation's server replace all managed files.
  if (claude.own.settings["sandbox"]["enabled"].scalar() != "true") return {};
  return add_to_home_file(profile, ".claude/settings.json", off);
}

}  // namespace

Result<> fit_claude(policy::Policy& profile, const UserSetup& user) {
  const ClaudeSettings claude = TRY(read_claude_settings(user));
  copy_if_ceiling_allows(profile, user, ".claude/hooks");
  TRY(fit_claude_endpoint(profile, user, claude));
  TRY(bring_managed_settings(profile, user, claude));
  TRY(switch_off_inner_sandbox(profile, user, claude));
  TRY(bring_claude_plugins(profile, user, claude));
  bring_named_programs(profile, user, claude.own);
  return bring_claude_mcp_servers(profile, user, claude);
}

}  // namespace redoubt::profiles
