#include "base/file.h"
#include "profiles/registries/registries.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kCargoSettings = ".cargo/config.toml";
constexpr const char* kCargoCredentials = ".cargo/credentials.toml";
constexpr std::string_view kSparse = "sparse+";
constexpr std::string_view kRegistryVariable = "CARGO_REGISTRIES_";

// Cargo prefers the older name, which has no extension.
std::string cargo_file(const std::string& path) {
  return is_regular_file(path) ? path : path + ".toml";
}

std::string cargo_variable(const std::string& registry, std::string_view key) {
  return concat(kRegistryVariable, replace_all(upper_case(registry), "-", "_"), "_", key);
}

class CargoFitter {
 public:
  explicit CargoFitter(Registries& registries) : registries_(registries) {}

  Result<> read() {
    const std::string home =
        registries_.path_from("CARGO_HOME", registries_.user().host.home + "/.cargo");
    settings_path_ = cargo_file(home + "/config");
    credentials_path_ = cargo_file(home + "/credentials");
    settings_ = TRY(registries_.read_toml(settings_path_));
    credentials_ = TRY(registries_.read_toml(credentials_path_));
    if (settings_["include"].exists()) {
      registries_.note_left_out("a registry in a file that Cargo's settings include",
                                "name it in " + registries_.user().shown(settings_path_));
    }
    return {};
  }

  void add_registries() {
    Strings done;
    for (const JsonValue& registry : settings_["registries"].items()) {
      const std::string variable = cargo_variable(registry.key(), "INDEX");
      if (!registry["index"].exists() || !registries_.variable(variable).empty()) continue;
      done.push_back(variable);
      inside_.object_at("registries")
          .object_at(registry.key())
          .set_text("index",
                    add(registry.key(), registry["index"].scalar(), file_source(settings_path_)));
    }
    for (const auto& [name, url] : registries_.user().host.environment) {
      constexpr std::string_view kEnd = "_INDEX";
      if (!name.starts_with(kRegistryVariable) || !name.ends_with(kEnd) ||
          registries_.variable(name).empty())
        continue;
      done.push_back(name);
      registries_.profile().set_variables[name] = add(name_of(name), url, variable_source(name));
    }
    for (const JsonValue& registry : credentials_["registries"].items()) {
      if (contains(done, cargo_variable(registry.key(), "INDEX"))) continue;
      registries_.note_left_out(concat("Cargo's token for ", registry.key()),
                                "name its index in " + registries_.user().shown(settings_path_));
    }
  }

  // A directory source is copied as it is written, so that Cargo fails instead of falling back to
  // crates.io.
  void add_sources() {
    for (const JsonValue& source : settings_["source"].items()) {
      JsonValue& copy = inside_.object_at("source").object_at(source.key());
      for (const JsonValue& member : source.items()) {
        const std::string& value = member.scalar();
        copy.set_text(member.key(), member.key() == "registry"
                                        ? add({}, value, file_source(settings_path_))
                                        : split_login(value).url);
        if ((member.key() == "directory" || member.key() == "local-registry") &&
            registries_.user().context.written.read.empty())
          registries_.note_left_out("Cargo's source " + value, "grant it with --read");
      }
    }
  }

  void write() {
    if (settings_["registry"]["default"].exists())
      inside_.object_at("registry").set("default", settings_["registry"]["default"]);
    auto& files = registries_.profile().home_files;
    if (tokens_.exists()) {
      // Without a provider, Cargo refuses a registry that needs a token to read.
      inside_.object_at("registry")
          .set("global-credential-providers",
               JsonValue::array({JsonValue(JsonValue::Type::kText, "cargo:token")}));
      files[kCargoCredentials] = rootfs::format_settings(kCargoCredentials, tokens_);
    }
    if (inside_.exists()) files[kCargoSettings] = rootfs::format_settings(kCargoSettings, inside_);
  }

 private:
  // A variable does not tell "-" from "_", and the files do.
  std::string name_of(const std::string& variable) const {
    for (const JsonValue* file : {&credentials_, &settings_}) {
      for (const JsonValue& registry : (*file)["registries"].items()) {
        if (cargo_variable(registry.key(), "INDEX") == variable) return registry.key();
      }
    }
    const std::string rest = variable.substr(kRegistryVariable.size());
    return lower_case(rest.substr(0, rest.rfind('_')));
  }

  RegistryLogin token_of(const std::string& name) const {
    if (name.empty()) return {};
    const std::string variable = cargo_variable(name, "TOKEN");
    for (RegistryLogin login :
         {RegistryLogin{"", registries_.user().variable({variable}).text,
                        variable_source(variable)},
          RegistryLogin{"", credentials_["registries"][name]["token"].scalar(),
                        file_source(credentials_path_, name)},
          RegistryLogin{"", settings_["registries"][name]["token"].scalar(),
                        file_source(settings_path_, name)}}) {
      if (!login.password.empty()) return login;
    }
    if (settings_["registries"][name]["credential-provider"].exists() ||
        settings_["registry"]["global-credential-providers"].items().size() > 1) {
      registries_.note_left_out(concat("a token for ", name, " from Cargo's credential provider"),
                                "export it as " + variable);
    }
    return {};
  }

  // Returns the index's URL for the inside.
  std::string add(const std::string& name, const std::string& index,
                  const policy::SecretSource& source) {
    if (!index.starts_with(kSparse)) {
      std::string url = split_login(index).url;
      registries_.user().notice(concat("Cargo's git index ", url, " gets no rule and no token; ",
                                       "use its sparse index, or grant it as a git host"));
      return url;
    }
    // Cargo sends a token as the whole header. A server may repeat it without its scheme.
    RegistryLogin login = token_of(name);
    const std::string scheme = login.password.starts_with("Bearer ") ? "Bearer " : "";
    login.password.erase(0, scheme.size());
    const RegistryInside inside = registries_.add(index.substr(kSparse.size()), source, login);
    if (!inside.user.empty()) return concat(kSparse, inside.url_with_login());
    if (!inside.variable.empty())
      tokens_.object_at("registries").object_at(name).set_text("token", scheme + inside.password);
    return concat(kSparse, inside.url);
  }

  Registries& registries_;
  std::string settings_path_;
  std::string credentials_path_;
  JsonValue settings_;
  JsonValue credentials_;
  JsonValue inside_;
  JsonValue tokens_;
};

}  // namespace

Result<> fit_cargo_registries(Registries& registries) {
  if (registries.is_written_by_policy(kCargoSettings)) return {};
  CargoFitter fitter(registries);
  TRY(fitter.read());
  fitter.add_registries();
  fitter.add_sources();
  fitter.write();
  return {};
}

}  // namespace redoubt::profiles
