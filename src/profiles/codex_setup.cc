#include "profiles/codex_setup.h"

#include <algorithm>

#include "base/path.h"
#include "profiles/missing_grants.h"
#include "profiles/named_programs.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kCodexPlugins = ".codex/plugins/cache";

// With plugins on, Codex tries each of these for OpenAI's catalogue at every start.
constexpr std::pair<std::string_view, const char*> kCatalogueSources[] = {
    {"github.com", "/openai/plugins.git/info/refs"},
    {"api.github.com", "/repos/openai/plugins"},
    {"chatgpt.com", "/backend-api/plugins/**"},
    {"chatgpt.com", "/backend-api/ps/plugins/**"}};

Result<> bring_codex_plugins(policy::Policy& profile, const UserSetup& user,
                             const JsonValue& config, JsonValue& inside) {
  const auto is_enabled = [](const JsonValue& plugin) {
    return plugin["enabled"].scalar() != "false";
  };
  if (config["features"]["plugins"].scalar() == "false" ||
      std::ranges::none_of(config["plugins"].items(), is_enabled)) {
    std::erase(profile.copy_to_home, kCodexPlugins);
    return {};
  }
  if (!copy_if_ceiling_allows(profile, user, kCodexPlugins)) return {};
  inside.object_at("features").set_flag("plugins", true);
  for (const auto& [host, path] : kCatalogueSources) {
    profile.rules.push_back({.host = TRY(policy::HostPattern::parse(host)),
                             .paths = {path},
                             .action = policy::Action::kDeny,
                             .origin = "profile codex"});
  }
  return {};
}

// Codex keys its trust in a hook by the file's path, which is different inside if $CODEX_HOME is
// set.
void move_hook_trust(const JsonValue& config, const std::string& from, const std::string& to,
                     JsonValue& inside) {
  for (const JsonValue& hook : config["hooks"]["state"].items()) {
    if (from != to && hook.key().starts_with(from + "/"))
      inside.object_at("hooks").object_at("state").set(to + hook.key().substr(from.size()), hook);
  }
}

}  // namespace

Result<> bring_codex_setup(policy::Policy& profile, const UserSetup& user, const UserSettings& own,
                           const std::string& directory, JsonValue& inside) {
  for (const char* path : {".agents/skills", ".codex/AGENTS.override.md", ".codex/agents",
                           ".codex/hooks.json", ".codex/rules"})
    copy_if_ceiling_allows(profile, user, path);
  bring_named_programs(profile, user, own);
  bring_named_programs(profile, user, TRY(user.read_settings(join_path(directory, "hooks.json"))));
  move_hook_trust(own.settings, directory, join_path(user.host.home, ".codex"), inside);
  for (const JsonValue& server : own.settings["mcp_servers"].items()) {
    if (server["enabled"].scalar() != "false" && !can_start_mcp_server(user, server))
      inside.object_at("mcp_servers").object_at(server.key()).set_flag("enabled", false);
  }
  TRY(bring_codex_plugins(profile, user, own.settings, inside));
  // The profile's deny rules cover only Codex's background requests, which no setting turns off.
  for (policy::NetworkRule& rule : profile.rules)
    rule.is_quiet = rule.action == policy::Action::kDeny;
  return {};
}

}  // namespace redoubt::profiles
