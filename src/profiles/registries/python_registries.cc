#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "net/key_shapes.h"
#include "profiles/registries/netrc.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kPipSettings = ".config/pip/pip.conf";
constexpr const char* kUvSettings = ".config/uv/uv.toml";
constexpr const char* kIndexKeys[] = {"index-url", "extra-index-url", "find-links"};
constexpr const char* kIndexVariables[] = {
    "PIP_INDEX_URL",    "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",     "UV_INDEX",
    "UV_DEFAULT_INDEX", "UV_INDEX_URL",        "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"};
// Of uv's [[index]]. The others are for publishing, or may contain anything.
constexpr std::string_view kUvIndexKeys[] = {
    "name", "url", "default", "explicit", "format", "authenticate", "ignore-error-codes"};

// By section and key.
using PipSettings = std::map<std::string, std::map<std::string, UserValue>>;

// As Python's configparser has it: an indented line continues a value, and ":" is as good as "=".
void parse_pip_settings(const UserFile& file, PipSettings& settings) {
  std::string section;
  UserValue* last = nullptr;
  size_t last_indent = 0;
  for (const std::string& raw : ini_lines(file)) {
    // pip has no comments after a value, but people write them, and one may contain a password.
    const std::string_view line = trim(std::string_view(raw).substr(0, raw.find(" #")));
    const size_t indent = raw.find_first_not_of(" \t");
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (last != nullptr && indent > last_indent) {
      last->text += concat(" ", line);
    } else if (line[0] == '[') {
      section = cut(line.substr(1), ']').before;
      last = nullptr;
    } else if (const size_t at = line.find_first_of("=:"); at != std::string_view::npos) {
      std::string key = replace_all(lower_case(trim(line.substr(0, at))), "_", "-");
      if (key.starts_with("--")) key.erase(0, 2);
      last = &(settings[section][key] = {std::string(line.substr(at + 1)), file.path});
      last_indent = indent;
    }
  }
}

Strings index_words(const std::string& text) {
  return split(replace_all(replace_all(text, "\t", " "), "\n", " "), ' ');
}

class PythonFitter {
 public:
  PythonFitter(Registries& registries, UserFile netrc)
      : registries_(registries), user_(registries.user()), netrc_(std::move(netrc)) {}

  Result<> read_uv_logins() {
    const std::string directory = registries_.path_from(
        "UV_CREDENTIALS_DIR",
        user_.host.directory_from("XDG_DATA_HOME", ".local/share") + "/uv/credentials");
    uv_logins_path_ = directory + "/credentials.toml";
    uv_logins_ = TRY(registries_.read_toml(uv_logins_path_))["credential"].items();
    return {};
  }

  // A variable cannot carry a placeholder inside its URL, so the login goes in ~/.netrc.
  void add_variables() {
    for (const char* name : kIndexVariables) {
      Strings words = index_words(registries_.variable(name));
      for (std::string& word : words) {
        // uv's may be NAME=URL.
        const size_t at = word.find('=') < word.find("://") ? word.find('=') + 1 : 0;
        if (!is_web_url(word.substr(at))) {
          word = split_login(word).url;
          continue;
        }
        const RegistryInside inside =
            add(word.substr(at), variable_source(name), word.substr(0, at == 0 ? 0 : at - 1));
        add_to_netrc(inside);
        word = word.substr(0, at) + inside.url;
      }
      if (!words.empty()) registries_.profile().set_variables[name] = join(words, " ");
    }
  }

  Result<> add_pip() {
    const store::Host& host = user_.host;
    Strings paths = {host.home + "/.pip/pip.conf",
                     host.directory_from("XDG_CONFIG_HOME", ".config") + "/pip/pip.conf"};
    if (const std::string named = registries_.path_from("PIP_CONFIG_FILE", ""); file_status(named))
      paths = {named};
    PipSettings settings;
    for (const std::string& path : paths) parse_pip_settings(TRY(registries_.read(path)), settings);
    for (const auto& [section, values] : settings) {
      const std::string lines = pip_section(values);
      if (!lines.empty())
        registries_.profile().home_files[kPipSettings] += concat("[", section, "]\n", lines);
    }
    return {};
  }

  Result<> add_uv() {
    if (is_switched_on(user_.variable({"UV_NO_CONFIG"}).text)) return {};
    const std::string path = registries_.path_from(
        "UV_CONFIG_FILE", user_.host.directory_from("XDG_CONFIG_HOME", ".config") + "/uv/uv.toml");
    const JsonValue settings = TRY(registries_.read_toml(path));
    JsonValue inside = uv_table(settings, path);
    if (JsonValue pip = uv_table(settings["pip"], path); pip.exists())
      inside.set("pip", std::move(pip));
    if (inside.exists())
      registries_.profile().home_files[kUvSettings] = rootfs::format_settings(kUvSettings, inside);
    return {};
  }

 private:
  std::string pip_section(const std::map<std::string, UserValue>& values) {
    std::string lines;
    for (const auto& [key, value] : values) {
      if (key == "client-cert")
        registries_.note_left_out("pip's client-cert", "the gateway has no client certificates");
      if (key == "keyring-provider")
        registries_.note_left_out("a login in pip's keyring", "put it in ~/.netrc");
      if (key == "cert" && user_.context.written.ca_files.empty())
        registries_.note_left_out("pip's cert", "name your CA in a policy's network.ca_files");
      if (!contains(kIndexKeys, key) && key != "no-index" && key != "trusted-host") continue;
      if (has_text(value.text, "\"http") || has_text(value.text, "'http"))
        registries_.note_left_out(concat("pip's ", key), "pip takes no quotes around a URL");
      Strings words = index_words(value.text);
      for (std::string& word : words) word = url_inside(word, value.place);
      lines += concat(key, " = ", join(words, "\n  "), "\n");
    }
    return lines;
  }

  JsonValue uv_table(const JsonValue& table, const std::string& path) {
    JsonValue inside;
    for (const JsonValue& member : table.items()) {
      if (member.key() == "keyring-provider")
        registries_.note_left_out("a login in uv's keyring", "put it in ~/.netrc");
      if (member.key() == "index-strategy" || member.key() == "no-index")
        inside.set(member.key(), member);
      if (member.key() != "index" && !contains(kIndexKeys, member.key())) continue;
      JsonValue copy = member;
      copy.replace_text(url_inside(copy.text(), path));
      for (JsonValue& item : copy.mutable_items()) {
        item.replace_text(url_inside(item.text(), path));
        std::erase_if(item.mutable_items(),
                      [](const JsonValue& one) { return !contains(kUvIndexKeys, one.key()); });
        if (item["url"].exists())
          item.set_text("url", url_inside(item["url"].scalar(), path, item["name"].scalar()));
      }
      inside.set(member.key(), std::move(copy));
    }
    return inside;
  }

  // A login stays in the URL only if it was there: ~/.netrc also serves a project's own index.
  std::string url_inside(const std::string& url, const std::string& path,
                         const std::string& name = {}) {
    if (!is_web_url(url)) return split_login(url).url;
    const RegistryInside inside = add(url, file_source(path), name);
    return split_login(url).password.empty() && add_to_netrc(inside) ? inside.url
                                                                     : inside.url_with_login();
  }

  RegistryInside add(const std::string& url, const policy::SecretSource& source,
                     const std::string& name) {
    return registries_.add(url, source, login_for(url, name));
  }

  RegistryLogin login_for(const std::string& url, const std::string& name) const {
    std::string prefix = upper_case(concat("UV_INDEX_", name, "_"));
    std::ranges::replace_if(prefix, [](char byte) { return !is_alphanumeric(byte); }, '_');
    if (const UserValue password = user_.variable({prefix + "PASSWORD"}); !password.text.empty()) {
      // uv prefers these two variables, and the sandbox has the placeholder in the second.
      const std::string user = user_.variable({prefix + "USERNAME"}).text;
      if (!user.empty() && net::is_plain_user_name(user) && !net::is_filler_password(password.text))
        registries_.profile().set_variables[prefix + "USERNAME"] = user;
      return {user, password.text, variable_source(prefix + "PASSWORD")};
    }
    RegistryLogin login = netrc_login(netrc_, url);
    for (const JsonValue& stored : uv_logins_) {
      const std::string& service = stored["service"].scalar();
      if (login.password.empty() && !service.empty() &&
          (split_login(url).url + "/")
              .starts_with(service.ends_with('/') ? service : service + "/"))
        login = {stored["username"].scalar(), stored["password"].scalar(),
                 file_source(uv_logins_path_, service)};
    }
    return login;
  }

  // False where its host has another login there.
  bool add_to_netrc(const RegistryInside& inside) {
    if (inside.variable.empty()) return true;
    const auto word = [](const std::string& text) {
      return text.empty() || has_text(text, " ") ? concat("\"", text, "\"") : text;
    };
    const std::string machine = concat("machine ", net::parse_url(inside.url)->authority.host, " ");
    const std::string entry = concat(machine, "login ", word(inside.user), " password ",
                                     inside.password.empty() ? "x" : word(inside.password), "\n");
    std::string& text = registries_.profile().home_files[".netrc"];
    if (!has_text(text, machine)) text += entry;
    return has_text(text, entry);
  }

  Registries& registries_;
  const UserSetup& user_;
  UserFile netrc_;
  std::string uv_logins_path_;
  std::vector<JsonValue> uv_logins_;
};

}  // namespace

Result<> fit_python_registries(Registries& registries) {
  PythonFitter fitter(registries, TRY(read_netrc(registries)));
  TRY(fitter.read_uv_logins());
  const bool has_pip = !registries.is_written_by_policy(kPipSettings);
  if (has_pip) fitter.add_variables();
  if (has_pip) TRY(fitter.add_pip());
  if (!registries.is_written_by_policy(kUvSettings)) TRY(fitter.add_uv());
  if (has_pip) {
    registries.note_system_registry({"/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"},
                                    "your own pip.conf or uv.toml");
  }
  const std::string poetry =
      registries.user().host.directory_from("XDG_CONFIG_HOME", ".config") + "/pypoetry/auth.toml";
  if (has_text(TRY(registries.read(poetry)).text, "http-basic")) {
    registries.note_left_out("a login in " + registries.user().shown(poetry),
                             "name its index in pip.conf, and put the login in ~/.netrc");
  }
  return {};
}

}  // namespace redoubt::profiles
