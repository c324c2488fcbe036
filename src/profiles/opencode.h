#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// opencode's settings on the host, without the project's.
struct OpencodeSettings {
  std::string directory;
  std::vector<UserSettings> layers;  // the weakest first; one's path may be a "$VARIABLE"
  JsonValue merged;
  UserSettings logins;  // auth.json
};

// Keeps the rules and secrets of the providers that the user has set up, each at its endpoint.
// `inside` gets the settings that make opencode use them.
Result<> fit_opencode_providers(policy::Policy& profile, const UserSetup& user,
                                const OpencodeSettings& opencode, JsonValue& inside);

}  // namespace redoubt::profiles
