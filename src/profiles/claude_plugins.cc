#include "base/file.h"
#include "base/path.h"
#include "profiles/claude.h"
#include "profiles/named_programs.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kClaudePlugins = ".claude/plugins";

// A project's settings may enable any plugin, so only one that the user has turned off stays out.
bool is_plugin_wanted(const UserSetup& user, const ClaudeSettings& claude, const std::string& name,
                      const JsonValue& installation) {
  const std::string& project = installation["projectPath"].scalar();
  if (!project.empty()) return !user.project.empty() && is_within(project, user.project);
  return claude.own.settings["enabledPlugins"][name].scalar() != "false";
}

// Claude Code loads a plugin from its marketplace's directory where that has it.
Strings marketplace_paths(const UserSetup& user, const std::string& location,
                          std::string_view plugin) {
  const std::string manifest = join_path(location, ".claude-plugin/marketplace.json");
  Strings paths = {manifest};
  const UserSettings listed = user.read_settings(manifest).value_or(UserSettings());
  for (const JsonValue& entry : listed.settings["plugins"].items()) {
    if (entry["name"].scalar() != plugin || !entry["source"].is_text()) continue;
    const std::string root =
        absolute_path(location, listed.settings["metadata"]["pluginRoot"].scalar());
    for (const std::string& base : {location, root})
      paths.push_back(absolute_path(base, entry["source"].scalar()));
  }
  // The marketplace is somebody else's, and must not name the user's other files.
  std::erase_if(paths, [&](const std::string& path) {
    return !is_within(real_path(path).value_or("/"), real_path(location).value_or(location));
  });
  return paths;
}

}  // namespace

// Marketplaces contain many plugins that are not installed, so only what is used is copied.
Result<> bring_claude_plugins(policy::Policy& profile, const UserSetup& user,
                              const ClaudeSettings& claude) {
  if (!copy_if_ceiling_allows(profile, user, kClaudePlugins)) return {};
  std::erase(profile.copy_to_home, kClaudePlugins);
  const auto read_list = [&](const char* name) {
    const std::string path = concat(claude.directory, "/plugins/", name);
    if (file_status(path)) profile.copy_to_home.push_back(join_path(kClaudePlugins, name));
    return user.read_settings(path);
  };
  const UserSettings installed = TRY(read_list("installed_plugins.json"));
  const UserSettings markets = TRY(read_list("known_marketplaces.json"));
  for (const JsonValue& plugin : installed.settings["plugins"].items()) {
    for (const JsonValue& installation : plugin.items()) {
      if (!is_plugin_wanted(user, claude, plugin.key(), installation)) continue;
      const Halves name = cut(plugin.key(), '@');
      const std::string& location = markets.settings[name.after]["installLocation"].scalar();
      Strings paths;
      if (location.starts_with('/')) paths = marketplace_paths(user, location, name.before);
      paths.push_back(installation["installPath"].scalar());
      for (const std::string& path : paths)
        bring_path(profile, user, path, "the plugin " + plugin.key());
    }
  }
  return {};
}

}  // namespace redoubt::profiles
