#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "rootfs/settings_file.h"

namespace redoubt::rootfs {

enum class SettingsRole : uint8_t {
  // An agent's own settings: also loses its comments, any variable or header that is not plainly
  // harmless, and any command or URL that has a credential in it.
  kSettings,
  // A file of a skill's, which may be data: loses only text that is named as a credential, and
  // stays as it is if it has none or cannot be parsed.
  kData,
};

// Returns the names of what it removed, such as "env.DB_PASSWORD", except those that a profile
// brokers or sets itself.
Strings remove_credentials(JsonValue& settings, SettingsRole role = SettingsRole::kSettings);
std::string removal_notice(std::string_view file, const Strings& removed);

struct CleanSettings {
  std::string text;
  Strings removed;
};

// A JSON or TOML file, by the end of its name, without credentials. Any other stays as it is.
Result<CleanSettings> without_credentials(const std::string& path, std::string_view content,
                                          SettingsRole role);

}  // namespace redoubt::rootfs
