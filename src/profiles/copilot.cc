#include "profiles/copilot.h"

#include <algorithm>

#include "base/directory.h"
#include "base/path.h"
#include "profiles/fit_profile.h"
#include "profiles/managed_file.h"
#include "profiles/missing_grants.h"
#include "profiles/named_programs.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kCopilotManaged = "/etc/github-copilot";

Strings paths_in(const std::string& directory) {
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  Strings paths;
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>()))
    paths.push_back(join_path(directory, entry.name));
  return paths;
}

// GitHub's own server reads every repository that the token can, so it comes with the profile that
// allows that.
JsonValue disabled_mcp_servers(policy::Policy& profile, const UserSetup& user,
                               const CopilotSettings& copilot, const UserSettings& servers) {
  JsonValue list = JsonValue::array(copilot.own.settings["disabledMcpServers"].items());
  const auto is_off = [&](std::string_view name) {
    return std::ranges::find(list.items(), name, &JsonValue::scalar) != list.items().end();
  };
  Strings names = {"githubiq"};
  for (const JsonValue& server : servers.settings["mcpServers"].items()) {
    if (!is_off(server.key()) && !can_start_mcp_server(user, server)) names.push_back(server.key());
  }
  const std::string own = "github-mcp-server";
  if (!contains(user.context.written.profiles, "github")) {
    const auto is_its_rule = [](const policy::NetworkRule& rule) {
      return contains(rule.paths, "/mcp/readonly");
    };
    if (std::erase_if(profile.rules, is_its_rule) > 0 && !is_off(own))
      user.notice(concat("the MCP server ", own, " is left out; it needs: --profile github"));
    names.push_back(own);
  }
  for (const std::string& name : names) list.push_text(name);
  return list;
}

Result<> bring_copilot_hooks_and_policies(policy::Policy& profile, const UserSetup& user,
                                          const CopilotSettings& copilot) {
  for (const std::string& path : paths_in(join_path(copilot.directory, "hooks"))) {
    if (path.ends_with(".json")) bring_named_programs(profile, user, TRY(user.read_settings(path)));
  }
  Strings managed = paths_in(join_path(kCopilotManaged, "policy.d"));
  managed.push_back(join_path(kCopilotManaged, "managed-settings.json"));
  for (const std::string& path : managed) {
    if (!path.ends_with(".json")) continue;
    const UserSettings file = TRY(user.read_settings(path));
    bring_managed_file(profile, user, file);
    if (file.settings["sandbox"]["enabled"].scalar() != "true") continue;
    user.notice(concat(path, " turns on Copilot's own sandbox, which cannot start within this ",
                       "one, so commands may fail; ask its administrator"));
  }
  return {};
}

// At its first start, Copilot unpacks over 200 MB of itself.
void show_unpacked_copilot(policy::Policy& profile, const UserSetup& user) {
  for (const std::string& platform : paths_in(join_path(user.host.home, ".cache/copilot/pkg"))) {
    for (const std::string& version : paths_in(platform)) {
      if (is_regular_file(join_path(version, ".extraction-complete")))
        show_downloaded(profile, user, relative_path(version, user.host.home));
    }
  }
}

}  // namespace

Result<> fit_copilot(policy::Policy& profile, const UserSetup& user) {
  CopilotSettings copilot{.directory = user.host.directory_from("COPILOT_HOME", ".copilot")};
  copilot.own = TRY(user.read_settings(join_path(copilot.directory, "settings.json")));
  copilot.state = TRY(user.read_settings(join_path(copilot.directory, "config.json")));
  TRY(fit_copilot_endpoint(profile, user, copilot));

  const UserSettings servers =
      TRY(user.read_settings(join_path(copilot.directory, "mcp-config.json")));
  bring_named_programs(profile, user, copilot.own);
  bring_named_programs(profile, user, servers);
  for (const JsonValue& skills : copilot.own.settings["skillDirectories"].items())
    bring_path(profile, user, expand_path("/", user.host.home, skills.scalar()),
               "skillDirectories");
  TRY(bring_copilot_hooks_and_policies(profile, user, copilot));
  show_unpacked_copilot(profile, user);

  // config.json also has the logins, so only the plugins are taken.
  JsonValue state;
  if (const JsonValue& plugins = copilot.state.settings["installedPlugins"]; plugins.exists()) {
    state.set("installedPlugins", plugins);
    rootfs::remove_credentials(state, rootfs::SettingsRole::kData);
    TRY(add_to_home_file(profile, ".copilot/config.json", state));
  }
  JsonValue settings;
  settings.set("disabledMcpServers", disabled_mcp_servers(profile, user, copilot, servers));
  return add_to_home_file(profile, ".copilot/settings.json", settings);
}

}  // namespace redoubt::profiles
