#pragma once

#include "rootfs/settings_file.h"
#include "store/host.h"

namespace redoubt::profiles {

// A value of the user's own, with the variable or file that has it.
struct UserValue {
  std::string text;  // empty where there is none
  std::string place;
};

struct UserSettings {
  std::string path;
  JsonValue settings;  // empty where there is no such file
};

// The user's own variables and settings files, from which a profile is fitted. Nothing is taken
// from the project, whose files a repository or an earlier run may have written.
struct UserSetup {
  const store::Host& host;
  const std::string& project;
  const policy::ProfileContext& context;
  bool is_for_consent = false;  // as in `redoubt trust`

  // The first of these variables that has a value.
  UserValue variable(const Strings& names) const;
  // A file that is the project's or cannot be parsed counts as empty, unless it may name an
  // endpoint. That is an error, since a key would then go to the wrong server.
  // `keeps`, if given, chooses the parts of a JSON file that are needed.
  Result<UserSettings> read_settings(const std::string& path,
                                     const rootfs::SettingsFilter& keeps = {}) const;
  Result<UserValue> read_dotenv(const std::string& path, const std::string& name) const;
  // Whether the path, or a symbolic link on the way to it, lies in the project.
  bool is_projects(const std::string& path) const;
  // With "~" for the home directory.
  std::string shown(const std::string& path) const;
  void notice(std::string line) const;
};

bool is_switched_on(std::string_view value);

// Leaves out the secrets that a profile would read from `usual`, the directory that its program
// uses by default, where the user has chosen another.
void drop_secrets_in_unused_directory(policy::Policy& profile, const std::string& usual,
                                      const std::string& chosen);

// Merges settings into one of a profile's `files`. A "${" in them is not expanded.
Result<> add_to_home_file(policy::Policy& profile, const std::string& path,
                          const JsonValue& settings);

}  // namespace redoubt::profiles
