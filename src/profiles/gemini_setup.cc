#include "profiles/gemini_setup.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "profiles/missing_grants.h"
#include "profiles/named_programs.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kGeminiExtensions = ".gemini/extensions";
constexpr const char* kGeminiManifest = "gemini-extension.json";
constexpr const char* kGeminiSystemDirectory = "/etc/gemini-cli";

Strings paths_in(const std::string& directory) {
  Strings paths;
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>()))
    paths.push_back(join_path(directory, entry.name));
  return paths;
}

// Gemini CLI runs the hooks of every layer, and lets the stronger layer win elsewhere.
void add_gemini_layer(JsonValue& settings, JsonValue stronger) {
  for (const JsonValue& event : settings["hooks"].items()) {
    JsonValue hooks = stronger["hooks"][event.key()];
    if (!hooks.is_array()) continue;
    hooks.mutable_items().insert(hooks.items().begin(), event.items().begin(), event.items().end());
    stronger.object_at("hooks").set(event.key(), std::move(hooks));
  }
  if (stronger.exists()) rootfs::merge_settings(settings, stronger);
}

// Gemini CLI ignores a system file that root does not own, and nothing inside is root's. So they
// are folded into the user's settings. Returns whether there were any.
Result<bool> fold_system_settings(policy::Policy& profile, const UserSetup& user,
                                  JsonValue& settings) {
  bool has_any = false;
  for (const std::string_view name : {"system-defaults.json", "settings.json"}) {
    UserSettings file = TRY(user.read_settings(join_path(kGeminiSystemDirectory, name)));
    if (!file.settings.exists()) continue;
    has_any = true;
    if (const Strings removed = rootfs::remove_credentials(file.settings); !removed.empty())
      user.notice(rootfs::removal_notice(file.path, removed));
    bring_named_programs(profile, user, file);
    if (name == "settings.json") {
      user.notice(file.path +
                  " counts as your own settings inside, so a project's can override it");
    } else {
      std::swap(settings, file.settings);
    }
    add_gemini_layer(settings, file.settings);
  }
  return has_any;
}

// The same goes for the system's policies, but a setting can name another place for those.
Result<> bring_admin_policies(policy::Policy& profile, const UserSetup& user, JsonValue& inside) {
  const std::string place = join_path(kGeminiSystemDirectory, "admin-policies");
  for (const std::string& path : paths_in(join_path(kGeminiSystemDirectory, "policies"))) {
    if (!path.ends_with(".toml")) continue;
    profile.etc_files[join_path(place, base_name(path))] = TRY(read_file(path));
    if (inside["adminPolicyPaths"].exists()) continue;
    user.notice(concat("the policies in ", parent_path(path), " are in ", place, " inside"));
    inside.set("adminPolicyPaths", JsonValue::array({JsonValue(JsonValue::Type::kText, place)}));
  }
  return {};
}

// Returns the extensions' MCP servers.
std::vector<JsonValue> bring_extensions(policy::Policy& profile, const UserSetup& user) {
  std::vector<JsonValue> servers;
  if (!copy_if_ceiling_allows(profile, user, kGeminiExtensions)) return servers;
  const auto read = [&](const std::string& directory, const char* name) {
    return user.read_settings(join_path(directory, name)).value_or(UserSettings()).settings;
  };
  for (std::string directory : paths_in(join_path(user.host.home, kGeminiExtensions))) {
    const std::string needed_by = "the extension " + base_name(directory);
    if (file_status(join_path(directory, ".env")))
      user.notice(needed_by + " comes in without its .env; give a value with --env or --secret");
    const JsonValue installation = read(directory, ".gemini-extension-install.json");
    if (installation["type"].scalar() == "link") {
      directory = installation["source"].scalar();
      // An extension is somebody else's, and must not name the user's other files.
      if (!is_regular_file(join_path(directory, kGeminiManifest))) continue;
      bring_path(profile, user, directory, needed_by);
    }
    const JsonValue manifest = read(directory, kGeminiManifest);
    for (const JsonValue& server : manifest["mcpServers"].items()) servers.push_back(server);
  }
  return servers;
}

}  // namespace

Result<> bring_gemini_setup(policy::Policy& profile, const UserSetup& user,
                            const UserSettings& own) {
  for (const char* path : {".gemini/agents", ".gemini/keybindings.json", ".gemini/policies"})
    copy_if_ceiling_allows(profile, user, path);
  bring_named_programs(profile, user, own);
  JsonValue settings = own.settings;
  rootfs::remove_credentials(settings);
  JsonValue inside;
  if (TRY(fold_system_settings(profile, user, settings))) {
    inside = settings;
    // Gemini CLI starts inside only with the profile's own values for these.
    inside.object_at("security").erase("auth");
    inside.object_at("security").erase("folderTrust");
    inside.object_at("tools").erase("sandbox");
  }
  TRY(bring_admin_policies(profile, user, inside));

  std::vector<JsonValue> servers = bring_extensions(profile, user);
  for (const JsonValue& server : settings["mcpServers"].items()) servers.push_back(server);
  JsonValue excluded = settings["mcp"]["excluded"];
  for (const JsonValue& server : servers) {
    if (!can_start_mcp_server(user, server)) excluded.push_text(server.key());
  }
  if (excluded.exists()) inside.object_at("mcp").set("excluded", excluded);
  return inside.exists() ? add_to_home_file(profile, ".gemini/settings.json", inside) : Result<>();
}

}  // namespace redoubt::profiles
