#pragma once

#include "profiles/registries/registry_urls.h"
#include "profiles/user_setup.h"

// A package manager's profile follows the registries that the user's own settings name. It allows
// reads of each, brokers its token for those reads alone, and writes the settings inside with a
// placeholder. A registry that cannot be granted stays in those settings, so that an install fails
// and does not take a package of the same name from the public registry.
namespace redoubt::profiles {

struct RegistryLogin {
  std::string user;  // empty for a bare token
  std::string password;
  policy::SecretSource source;  // the file or variable that has it
  std::string header;           // where it is sent in a header of its own
};

// A registry as the sandbox's settings have it. The strings are templates of a profile's `files`.
struct RegistryInside {
  std::string url;  // with no login
  std::string user;
  std::string password;
  std::string variable;  // of the placeholder, which is one of those two; empty if there is none

  std::string url_with_login() const;
};

// A settings file of the user's.
struct UserFile {
  std::string path;
  std::string text;  // empty where there is none
};

class Registries {
 public:
  using Fit = Result<> (*)(Registries&);
  Registries(policy::Policy& profile, const UserSetup& user, RegistryKind kind, Fit fit);

  const UserSetup& user() const { return user_; }
  policy::Policy& profile() const { return profile_; }

  // One that lies in the project counts as empty, with a notice.
  Result<UserFile> read(const std::string& path) const;
  Result<JsonValue> read_toml(const std::string& path) const;
  // The user's variable, unless the policy itself gives the sandbox one of that name.
  std::string variable(const std::string& name) const;
  // The file that a variable names, else `fallback`.
  std::string path_from(const std::string& name, const std::string& fallback) const;
  // Whether the user's policy writes this file of the sandbox's home itself, in place of the
  // profile.
  bool is_written_by_policy(const std::string& path) const;

  // Grants what it can of the registry that `source` names. A login in the URL comes first.
  RegistryInside add(const std::string& url, const policy::SecretSource& source,
                     RegistryLogin login = {});
  void note_left_out(const std::string& what, const std::string& remedy) const;
  // System-wide settings are never followed. Adds a notice if only they name a registry.
  void note_system_registry(const Strings& paths, const std::string& instead) const;

 private:
  struct Found {
    std::string url;
    policy::SecretSource source;
    std::string secret;
  };

  std::string place_of(const policy::SecretSource& source) const;
  std::string grant(const policy::ServiceEndpoint& endpoint, const RegistryLogin& login);
  std::string add_secret(const policy::ServiceEndpoint& endpoint, const RegistryLogin& login,
                         const std::vector<policy::NetworkRule>& reads);
  std::shared_ptr<const policy::SecretSource::Finder> finder_of(const Found& wanted) const;

  policy::Policy& profile_;
  const UserSetup& user_;
  RegistryKind kind_;
  Fit fit_;
  const policy::Policy built_in_;
  std::vector<Found> found_;
};

// The lines of an INI file. npm and pip take a no-break space, as from a web page, for a space.
Strings ini_lines(const UserFile& file);

policy::SecretSource file_source(const std::string& path, const std::string& field = {});
policy::SecretSource variable_source(const std::string& name);

Result<> fit_npm_registries(Registries& registries);
Result<> fit_python_registries(Registries& registries);
Result<> fit_cargo_registries(Registries& registries);
Result<> fit_maven_registries(Registries& registries);
Result<> fit_go_registries(Registries& registries);

}  // namespace redoubt::profiles
