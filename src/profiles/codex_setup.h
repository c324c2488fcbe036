#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Brings the user's hooks, rules and plugins for Codex, from `directory`, and turns off the MCP
// servers that could not start. What config.toml needs for that is added to `inside`.
Result<> bring_codex_setup(policy::Policy& profile, const UserSetup& user, const UserSettings& own,
                           const std::string& directory, JsonValue& inside);

}  // namespace redoubt::profiles
