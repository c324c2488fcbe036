#include "profiles/opencode.h"

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "profiles/fit_profile.h"
#include "profiles/managed_file.h"
#include "profiles/missing_grants.h"
#include "profiles/named_programs.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kOpencodeInside = ".config/opencode";
constexpr const char* kOpencodeManaged = "/etc/opencode";
// Its settings beat a project's.
constexpr const char* kOpencodeContent = "OPENCODE_CONFIG_CONTENT";
constexpr const char* kOpencodePluginPackage = "@opencode-ai/plugin";

Result<UserSettings> read_settings_variable(const UserSetup& user, const std::string& name) {
  const UserValue value = user.variable({name});
  if (value.text.empty()) return UserSettings{"$" + name};
  return UserSettings{value.place,
                      TRY(or_fix(located(rootfs::parse_settings(".json", value.text), value.place),
                                 "correct its syntax"))};
}

std::string path_in_variable(const UserSetup& user, const std::string& name) {
  const std::string text = user.variable({name}).text;
  return text.empty() ? "" : absolute_path(user.host.directory, text);
}

Result<OpencodeSettings> read_opencode_settings(const UserSetup& user) {
  const store::Host& host = user.host;
  OpencodeSettings opencode{
      .directory = join_path(host.directory_from("XDG_CONFIG_HOME", ".config"), "opencode")};
  const auto add_directory = [&](const std::string& directory) -> Result<> {
    if (directory.empty()) return {};
    for (const char* name : {"opencode.json", "opencode.jsonc"})
      opencode.layers.push_back(TRY(user.read_settings(join_path(directory, name))));
    return {};
  };
  opencode.layers.push_back(TRY(user.read_settings(join_path(opencode.directory, "config.json"))));
  TRY(add_directory(opencode.directory));
  opencode.layers.push_back(TRY(user.read_settings(path_in_variable(user, "OPENCODE_CONFIG"))));
  TRY(add_directory(join_path(host.home, ".opencode")));
  TRY(add_directory(path_in_variable(user, "OPENCODE_CONFIG_DIR")));
  opencode.layers.push_back(TRY(read_settings_variable(user, kOpencodeContent)));
  TRY(add_directory(kOpencodeManaged));
  std::erase_if(opencode.layers,
                [](const UserSettings& layer) { return !layer.settings.exists(); });
  for (const UserSettings& layer : opencode.layers)
    rootfs::merge_settings(opencode.merged, layer.settings);

  opencode.logins = TRY(read_settings_variable(user, "OPENCODE_AUTH_CONTENT"));
  if (!opencode.logins.settings.exists()) {
    opencode.logins = TRY(user.read_settings(
        join_path(host.directory_from("XDG_DATA_HOME", ".local/share"), "opencode/auth.json")));
  }
  return opencode;
}

// opencode does not start without a file that a "{file:PATH}" names. Only a prompt's is brought.
void bring_referenced_files(policy::Policy& profile, const UserSetup& user,
                            const std::string& settings_path, const JsonValue& setting) {
  constexpr std::string_view kOpening = "{file:";
  for (const JsonValue& item : setting.items())
    bring_referenced_files(profile, user, settings_path, item);
  for (size_t at = 0; (at = setting.scalar().find(kOpening, at)) != std::string::npos;) {
    at += kOpening.size();
    const std::string path =
        expand_path(parent_path(settings_path), user.host.home,
                    cut(std::string_view(setting.scalar()).substr(at), '}').before);
    if (setting.key() == "prompt" || setting.key() == "template") {
      bring_path(profile, user, path, user.shown(settings_path));
    } else {
      user.notice(concat(user.shown(settings_path), " takes its ", setting.key(), " from ",
                         user.shown(path), ", which may be private; to let it in: --read ", path));
    }
  }
}

// Gives the plugins that can be loaded inside.
JsonValue bring_opencode_plugins(policy::Policy& profile, const UserSetup& user,
                                 const UserSettings& layer) {
  JsonValue plugins = layer.settings["plugin"];
  std::erase_if(plugins.mutable_items(), [&](const JsonValue& plugin) {
    const std::string name =
        replace_all((plugin.items().empty() ? plugin : plugin.items()[0]).scalar(), "file://", "");
    if (name.starts_with('/') || name.starts_with('.')) {
      bring_path(profile, user, absolute_path(parent_path(layer.path), name), "a plugin");
      return false;
    }
    if (can_reach_npm(user.context.written)) return false;
    user.notice(concat("opencode's plugin ", name, " is left out; it needs: --profile npm"));
    return true;
  });
  return plugins;
}

// The path, relative to the home directory, to which a layer's file is copied. Empty if it is not
// copied.
std::string copy_of_layer(const UserSetup& user, const OpencodeSettings& opencode,
                          const std::string& path) {
  if (parent_path(path) == opencode.directory) return join_path(kOpencodeInside, base_name(path));
  return is_within(path, user.host.home) ? relative_path(path, user.host.home) : "";
}

Result<> bring_opencode_layer(policy::Policy& profile, const UserSetup& user,
                              const OpencodeSettings& opencode, const UserSettings& layer) {
  UserSettings clean = layer;
  rootfs::remove_credentials(clean.settings);
  if (is_within(layer.path, kOpencodeManaged)) bring_managed_file(profile, user, layer);
  bring_named_programs(profile, user, clean);
  if (!layer.path.starts_with('/')) return {};
  bring_referenced_files(profile, user, layer.path, clean.settings);
  for (const JsonValue& file : clean.settings["instructions"].items()) {
    if (file.scalar().starts_with('/') || file.scalar().starts_with("~/"))
      bring_path(profile, user, expand_path("/", user.host.home, file.scalar()),
                 user.shown(layer.path));
  }
  JsonValue changes;
  if (clean.settings["plugin"].exists())
    changes.set("plugin", bring_opencode_plugins(profile, user, clean));
  // If a server's URL or command was removed for containing a credential, its entry is valid only
  // when disabled.
  for (const JsonValue& server : layer.settings["mcp"].items()) {
    const JsonValue& left = clean.settings["mcp"][server.key()];
    if (left["url"].exists() != server["url"].exists() ||
        left["command"].items().size() != server["command"].items().size())
      changes.object_at("mcp").object_at(server.key()).set_flag("enabled", false);
  }
  const std::string copy = copy_of_layer(user, opencode, layer.path);
  return copy.empty() || !changes.exists() ? Result<>() : add_to_home_file(profile, copy, changes);
}

// Of another directory of settings, only the same entries come, since a key may lie beside them.
void bring_settings_directory(policy::Policy& profile, const UserSetup& user,
                              const std::string& directory) {
  for (const std::string& usual : Strings(profile.copy_to_home)) {
    if (parent_path(usual) == kOpencodeInside)
      bring_path(profile, user, join_path(directory, base_name(usual)), "opencode");
  }
}

Result<> bring_named_settings(policy::Policy& profile, const UserSetup& user) {
  bring_settings_directory(profile, user, join_path(user.host.home, ".opencode"));
  if (const std::string path = path_in_variable(user, "OPENCODE_CONFIG_DIR"); !path.empty()) {
    bring_settings_directory(profile, user, path);
    profile.set_variables["OPENCODE_CONFIG_DIR"] = path;
  }
  const std::string file = path_in_variable(user, "OPENCODE_CONFIG");
  if (file.empty()) return {};
  if (!rootfs::is_settings_file(file))
    return fail("$OPENCODE_CONFIG cannot be copied without its keys", "end its name in .json");
  bring_path(profile, user, file, "$OPENCODE_CONFIG");
  profile.set_variables["OPENCODE_CONFIG"] = file;
  return {};
}

// At each start, opencode has npm install its plugin package beside its settings, unless there is
// a node_modules and a lock file that lists the package.
Result<> settle_plugin_package(policy::Policy& profile, const UserSetup& user,
                               const OpencodeSettings& opencode) {
  const bool has_npm = can_reach_npm(user.context.written);
  if (!has_npm && !user.project.empty() && is_directory(join_path(user.project, ".opencode")) &&
      !is_directory(join_path(user.project, ".opencode/node_modules")))
    user.notice(
        "opencode will install packages in the project's .opencode; it needs: --profile npm");
  const auto is_there = [&](const char* name) {
    return is_directory(join_path(opencode.directory, name));
  };
  const bool has_code =
      std::ranges::any_of(std::array{"plugin", "plugins", "tool", "tools"}, is_there);
  if (!has_code || !show_downloaded(profile, user, join_path(kOpencodeInside, "node_modules"))) {
    if (has_code && has_npm) return {};
    if (has_code)
      user.notice("your opencode tools and plugins lack their packages; they need: --profile npm");
    profile.home_files[join_path(kOpencodeInside, "node_modules/.keep")] = "";
  }
  const JsonValue manifest =
      TRY(user.read_settings(join_path(opencode.directory, "package.json"))).settings;
  JsonValue lock;
  JsonValue& listed = lock.object_at("packages").object_at("").object_at("dependencies");
  listed.set_text(kOpencodePluginPackage, "*");
  for (const char* kind : {"dependencies", "devDependencies", "optionalDependencies"}) {
    for (const JsonValue& package : manifest[kind].items()) listed.set_text(package.key(), "*");
  }
  return add_to_home_file(profile, join_path(kOpencodeInside, "package-lock.json"), lock);
}

Result<JsonValue> content_inside(const UserSetup& user, const OpencodeSettings& opencode) {
  UserSettings own = TRY(read_settings_variable(user, kOpencodeContent));
  if (const Strings removed = rootfs::remove_credentials(own.settings); !removed.empty())
    user.notice(rootfs::removal_notice(own.path, removed));
  for (const JsonValue& server : opencode.merged["mcp"].items()) {
    if (server["enabled"].scalar() != "false" && !can_start_mcp_server(user, server))
      own.settings.object_at("mcp").object_at(server.key()).set_flag("enabled", false);
  }
  if (opencode.merged["share"].scalar() == "auto" ||
      opencode.merged["autoshare"].scalar() == "true") {
    own.settings.set_text("share", "manual");
    user.notice("opencode does not share each session by itself here; /share asks first");
  }
  return own.settings;
}

}  // namespace

Result<> fit_opencode(policy::Policy& profile, const UserSetup& user) {
  const OpencodeSettings opencode = TRY(read_opencode_settings(user));
  JsonValue inside = TRY(content_inside(user, opencode));
  TRY(fit_opencode_providers(profile, user, opencode, inside));
  profile.set_variables[kOpencodeContent] = trim(rootfs::format_settings(".json", inside));

  TRY(bring_named_settings(profile, user));
  for (const UserSettings& layer : opencode.layers)
    TRY(bring_opencode_layer(profile, user, opencode, layer));
  show_downloaded(profile, user, ".cache/opencode/models.json");
  show_downloaded(profile, user, ".cache/opencode/bin/rg");
  return settle_plugin_package(profile, user, opencode);
}

}  // namespace redoubt::profiles
