#include <ranges>

#include "profiles/claude.h"
#include "profiles/missing_grants.h"
#include "profiles/named_programs.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {

// ~/.claude.json also has the account and other projects' history, so only the servers are taken.
Result<> bring_claude_mcp_servers(policy::Policy& profile, const UserSetup& user,
                                  const ClaudeSettings& claude) {
  const JsonValue& state = claude.state.settings;
  UserSettings inside{claude.state.path};
  JsonValue& servers = inside.settings.object_at("mcpServers");
  for (const JsonValue* scope : {&state, &state["projects"][user.project]}) {
    for (const JsonValue& server : (*scope)["mcpServers"].items()) {
      if (contains(
              std::views::transform(state["projects"][user.project]["disabledMcpServers"].items(),
                                    &JsonValue::scalar),
              server.key()))
        continue;
      if (can_start_mcp_server(user, server)) servers.set(server.key(), server);
    }
  }
  if (servers.items().empty()) return {};
  if (const Strings removed = rootfs::remove_credentials(inside.settings); !removed.empty())
    user.notice(rootfs::removal_notice(user.shown(inside.path), removed));
  std::erase_if(inside.settings.object_at("mcpServers").mutable_items(),
                [](const JsonValue& server) {
                  return !server["command"].exists() && !server["url"].exists();
                });
  bring_named_programs(profile, user, inside);
  return add_to_home_file(profile, ".claude.json", inside.settings);
}

}  // namespace redoubt::profiles
