#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "base/path.h"
#include "profiles/registries/registries.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kNpmrc = ".npmrc";

// These change what an install does, and contain nothing private.
constexpr std::string_view kCopiedNpmSettings[] = {"always-auth",
                                                   "audit",
                                                   "audit-level",
                                                   "auto-install-peers",
                                                   "engine-strict",
                                                   "fund",
                                                   "ignore-scripts",
                                                   "legacy-peer-deps",
                                                   "min-release-age",
                                                   "minimum-release-age",
                                                   "package-lock",
                                                   "replace-registry-host",
                                                   "save-exact",
                                                   "save-prefix",
                                                   "strict-peer-dependencies",
                                                   "update-notifier",
                                                   "omit-lockfile-registry-resolved"};

struct NpmSetting {
  std::string value;
  policy::SecretSource source;  // the variable that it refers to, else its file
  std::string unset;            // a variable that it refers to, and that has no value
};
using NpmSettings = std::map<std::string, NpmSetting>;

// As npm's INI parser has it: quotes are JSON's, and without them ";" or "#" begins a comment.
std::string npmrc_word(std::string_view text) {
  text = trim(text);
  if (text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'')) {
    const auto json = JsonValue::parse(text);
    return json ? json->text() : std::string(text.substr(1, text.size() - 2));
  }
  std::string word;
  for (size_t i = 0; i < text.size() && text[i] != ';' && text[i] != '#'; ++i) {
    if (text[i] == '\\' && i + 1 < text.size() && has_text("\\;#", text.substr(i + 1, 1))) ++i;
    word += text[i];
  }
  return std::string(trim(word));
}

// npm has ${NAME} and ${NAME?}, and pnpm has ${NAME-default} and ${NAME:-default}.
NpmSetting expand_npm_variables(const UserSetup& user, std::string_view text,
                                policy::SecretSource source) {
  NpmSetting setting{.source = std::move(source)};
  for (size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
    const Halves reference = cut(text.substr(at + 2), '}');
    if (!reference.found) break;
    const std::string name(reference.before.substr(0, reference.before.find_first_of("?:-")));
    const std::string value = user.variable({name}).text;
    if (!value.empty()) setting.source = variable_source(name);
    if (value.empty() && name == reference.before) setting.unset = name;
    setting.value += text.substr(0, at);
    setting.value += value.empty() ? cut(reference.before, '-').after : value;
    text = reference.after;
  }
  setting.value += text;
  return setting;
}

NpmSettings parse_npmrc(const UserSetup& user, const UserFile& file) {
  NpmSettings settings;
  for (const std::string& line : ini_lines(file)) {
    if (trim(line).starts_with('[')) break;
    const Halves halves = cut(line, '=');
    const std::string key = expand_npm_variables(user, npmrc_word(halves.before), {}).value;
    if (key.empty()) continue;
    settings[key] = expand_npm_variables(user, halves.found ? npmrc_word(halves.after) : "true",
                                         file_source(file.path, key));
  }
  return settings;
}

bool names_npm_registry(const std::string& key) {
  return key == "registry" || (key.starts_with('@') && key.ends_with(":registry"));
}

void add_npm_variables(const Registries& registries, std::string_view prefix,
                       NpmSettings& settings) {
  for (const auto& [name, value] : registries.user().host.environment) {
    if (!lower_case(name).starts_with(prefix) || registries.variable(name).empty()) continue;
    std::string key = name.substr(prefix.size());
    if (!key.starts_with("//")) key = lower_case(key);
    if (key.starts_with("//") || names_npm_registry(key))
      settings[key] = {value, variable_source(name)};
  }
}

// npm's name for a registry in the key of a login: "//host/path/".
std::string npm_login_key(const std::string& url) {
  const std::string bare = split_login(url).url;
  const std::string key = bare.substr(std::min(bare.find("//"), bare.size()));
  return replace_all(key.ends_with('/') ? key : key + "/", ":443/", "/");
}

class NpmFitter {
 public:
  explicit NpmFitter(Registries& registries) : registries_(registries), user_(registries.user()) {}

  Result<> read(const std::string& path, const std::string& inside, std::string_view prefix = {}) {
    NpmSettings settings = parse_npmrc(user_, TRY(registries_.read(path)));
    if (!prefix.empty()) add_npm_variables(registries_, prefix, settings);
    for (const auto& [key, setting] : settings) {
      all_.emplace(key, setting);
      if (names_npm_registry(key)) named_.push_back(setting);
    }
    files_[inside] = std::move(settings);
    return {};
  }

  // The logins come first, so that a registry which has one is granted with it.
  void write() {
    Strings keys;
    for (const auto& [key, setting] : all_) {
      const std::string registry = key.substr(0, key.rfind(':') + 1);
      if (key.starts_with("//") && !contains(keys, registry)) keys.push_back(registry);
    }
    for (const std::string& key : keys) add_login(key, login_at(key));
    // Before npm 9, a login key with no registry prefix belonged to the default registry.
    if (const std::string key = npm_login_key(at("registry").value) + ":";
        key.starts_with("//") && !contains(keys, key)) {
      add_login(key, login_at(""));
    }
    for (const auto& [inside, settings] : files_) {
      for (const auto& [key, setting] : settings) add_setting(inside, key, setting);
    }
  }

 private:
  NpmSetting at(const std::string& key) const {
    const auto found = all_.find(key);
    return found == all_.end() ? NpmSetting() : found->second;
  }

  // In npm's order.
  RegistryLogin login_at(const std::string& key) const {
    for (const std::string_view field : {"_authToken", "_auth", "_password"}) {
      const NpmSetting setting = at(concat(key, field));
      if (!setting.unset.empty()) {
        registries_.note_left_out(concat("npm's ", key, field), "export " + setting.unset);
        return {};
      }
      if (setting.value.empty()) continue;
      if (field == "_authToken") return {.password = setting.value, .source = setting.source};
      const auto plain = from_base64(setting.value);
      if (!plain) registries_.note_left_out(concat("npm's ", key, field), "write it in base64");
      if (!plain) return {};
      if (field == "_password") return {at(key + "username").value, *plain, setting.source};
      const Halves login = cut(*plain, ':');
      return {std::string(login.before), std::string(login.after), setting.source};
    }
    return {};
  }

  // A login with no registry beneath it is for one that a project names.
  void add_login(const std::string& key, const RegistryLogin& login) {
    if (login.password.empty() && login.user.empty()) return;
    // pnpm may have a scope there too: "//host/:@scope:".
    const std::string place = key.substr(0, std::min(key.find(":@"), key.size() - 1));
    RegistryInside inside;
    bool is_named = false;
    for (const NpmSetting& registry : named_) {
      if (!npm_login_key(registry.value).starts_with(npm_login_key(place))) continue;
      is_named = true;
      RegistryInside one = registries_.add(registry.value, registry.source, login);
      if (!one.variable.empty()) inside = std::move(one);
    }
    if (!is_named) inside = registries_.add("https:" + place, source_of_key(key), login);
    write_login(key, inside);
  }

  policy::SecretSource source_of_key(const std::string& key) const {
    return all_.lower_bound(key)->second.source;
  }

  void write_login(const std::string& key, const RegistryInside& inside) {
    if (inside.variable.empty()) return;
    if (inside.user.empty()) return append(kNpmrc, key + "_authToken", inside.password);
    append(kNpmrc, key + "username", inside.user);
    // npm ignores a login that has no password.
    append(kNpmrc, key + "_password",
           inside.password.starts_with("${")
               ? concat("${", inside.variable, "@base64}")
               : to_base64(inside.password.empty() ? "x" : inside.password));
  }

  void add_setting(const std::string& file, const std::string& key, const NpmSetting& setting) {
    if (names_npm_registry(key) && !setting.value.empty()) {
      const bool has_login = split_login(setting.value).url != setting.value;
      const RegistryInside inside = registries_.add(setting.value, setting.source);
      append(file, key, inside.url);
      if (has_login) write_login(npm_login_key(inside.url) + ":", inside);
    } else if (contains(kCopiedNpmSettings, key)) {
      append(file, key, setting.value);
    } else if (key.ends_with("tokenHelper")) {
      registries_.note_left_out("npm's " + key, "set _authToken to ${NAME}, and export NAME");
    } else if (key.ends_with(":certfile")) {
      registries_.note_left_out("npm's " + key, "the gateway has no client certificates");
    } else if ((key == "cafile" || key == "ca" || key == "ca[]") && !named_.empty() &&
               user_.context.written.ca_files.empty()) {
      registries_.note_left_out("npm's " + key, "name your CA in a policy's network.ca_files");
    }
  }

  void append(const std::string& file, const std::string& key, const std::string& value) {
    const bool is_plain = value.find_first_of(";#\"'\\\n\r") == std::string::npos;
    registries_.profile().home_files[file] +=
        concat(key, "=", is_plain ? value : json_string(value), "\n");
  }

  Registries& registries_;
  const UserSetup& user_;
  std::map<std::string, NpmSettings> files_;  // by their paths inside
  NpmSettings all_;
  std::vector<NpmSetting> named_;  // the registries
};

Result<> note_unread_npm_files(const Registries& registries, const std::string& pnpm) {
  const UserSetup& user = registries.user();
  for (const auto& [path, word] : {std::pair{user.host.home + "/.yarnrc.yml", "npmRegistr"},
                                   std::pair{user.host.home + "/.yarnrc", "registry"},
                                   std::pair{user.host.home + "/.bunfig.toml", "http"},
                                   std::pair{pnpm + "/config.yaml", "registr"}}) {
    if (has_text(TRY(registries.read(path)).text, word) &&
        !registries.is_written_by_policy(relative_path(path, user.host.home))) {
      registries.note_left_out("the registry in " + user.shown(path),
                               "name it in ~/.npmrc instead");
    }
  }
  return {};
}

}  // namespace

Result<> fit_npm_registries(Registries& registries) {
  if (registries.is_written_by_policy(kNpmrc)) return {};
  const store::Host& host = registries.user().host;
  const std::string pnpm = registries.path_from(
      "PNPM_CONFIG_HOME", host.directory_from("XDG_CONFIG_HOME", ".config") + "/pnpm");
  const std::string npmrc = registries.path_from(
      "npm_config_userconfig",
      registries.path_from("NPM_CONFIG_USERCONFIG", join_path(host.home, kNpmrc)));
  NpmFitter fitter(registries);
  TRY(fitter.read(npmrc, kNpmrc, "npm_config_"));
  TRY(fitter.read(pnpm + "/auth.ini", ".config/pnpm/auth.ini", "pnpm_config_"));
  fitter.write();
  registries.note_system_registry({"/etc/npmrc"}, "~/.npmrc");
  return note_unread_npm_files(registries, pnpm);
}

}  // namespace redoubt::profiles
