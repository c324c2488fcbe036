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

void append_text(rootfs::Setting& list, std::string text) {
  list.type = rootfs::Setting::Type::kList;
  list.items.push_back({.type = rootfs::Setting::Type::kText, .value = std::move(text)});
}

// Gemini CLI runs the hooks of every layer, and lets the stronger layer win elsewhere.
void add_gemini_layer(rootfs::Setting& settings, rootfs::Setting stronger) {
  for (const rootfs::Setting& event : settings["hooks"].items) {
    rootfs::Setting hooks = stronger["hooks"][event.key];
    if (hooks.type != rootfs::Setting::Type::kList) continue;
    hooks.items.insert(hooks.items.begin(), event.items.begin(), event.items.end());
    stronger.table("hooks").set(event.key, std::move(hooks));
  }
  if (stronger.exists()) rootfs::merge_settings(settings, stronger);
}

// Gemini CLI ignores a system file that root does not own, and nothing inside is root's. So they
// are folded into the user's settings. Returns whether there were any.
Result<bool> fold_system_settings(policy::Policy& profile, const UserSetup& user,
                                  rootfs::Setting& settings) {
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
Result<> bring_admin_policies(policy::Policy& profile, const UserSetup& user,
                              rootfs::Setting& inside) {
  const std::string place = join_path(kGeminiSystemDirectory, "admin-policies");
  for (const std::string& path : paths_in(join_path(kGeminiSystemDirectory, "policies"))) {
    if (!path.ends_with(".toml")) continue;
    profile.etc_files[join_path(place, base_name(path))] = TRY(read_file(path));
    if (inside["adminPolicyPaths"].exists()) continue;
    user.notice(concat("the policies in ", parent_path(path), " are in ", place, " inside"));
    append_text(inside.table("adminPolicyPaths"), place);
  }
  return {};
}

// Returns the extensions' MCP servers.
std::vector<rootfs::Setting> bring_extensions(policy::Policy& profile, const UserSetup& user) {
  std::vector<rootfs::Setting> servers;
  if (!copy_if_ceiling_allows(profile, user, kGeminiExtensions)) return servers;
  const auto read = [&](const std::string& directory, const char* name) {
    return user.read_settings(join_path(directory, name)).value_or(UserSettings()).settings;
  };
  for (std::string directory : paths_in(join_path(user.host.home, kGeminiExtensions))) {
    const std::string needed_by = "the extension " + base_name(directory);
    if (file_status(join_path(directory, ".env")))
      user.notice(needed_by + " comes in without its .env; give a value with --env or --secret");
    const rootfs::Setting installation = read(directory, ".gemini-extension-install.json");
    if (installation["type"].value == "link") {
      directory = installation["source"].value;
      // An extension is somebody else's, and must not name the user's other files.
      if (!is_regular_file(join_path(directory, kGeminiManifest))) continue;
      bring_path(profile, user, directory, needed_by);
    }
    const rootfs::Setting manifest = read(directory, kGeminiManifest);
    for (const rootfs::Setting& server : manifest["mcpServers"].items) servers.push_back(server);
  }
  return servers;
}

}  // namespace

Result<> bring_gemini_setup(policy::Policy& profile, const UserSetup& user,
                            const UserSettings& own) {
  for (const char* path : {".gemini/agents", ".gemini/keybindings.json", ".gemini/policies"})
    copy_if_ceiling_allows(profile, user, path);
  bring_named_programs(profile, user, own);
  rootfs::Setting settings = own.settings;
  rootfs::remove_credentials(settings);
  rootfs::Setting inside;
  if (TRY(fold_system_settings(profile, user, settings))) {
    inside = settings;
    // The profile's own choices of these are what lets Gemini CLI start inside.
    inside.table("security").erase("auth");
    inside.table("security").erase("folderTrust");
    inside.table("tools").erase("sandbox");
  }
  TRY(bring_admin_policies(profile, user, inside));

  std::vector<rootfs::Setting> servers = bring_extensions(profile, user);
  for (const rootfs::Setting& server : settings["mcpServers"].items) servers.push_back(server);
  rootfs::Setting excluded = settings["mcp"]["excluded"];
  for (const rootfs::Setting& server : servers) {
    if (!can_start_mcp_server(user, server)) append_text(excluded, server.key);
  }
  if (excluded.exists()) inside.table("mcp").set("excluded", excluded);
  return inside.exists() ? add_to_home_file(profile, ".gemini/settings.json", inside) : Result<>();
}

}  // namespace redoubt::profiles
