#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Copilot CLI's files on the host.
struct CopilotSettings {
  std::string directory;
  UserSettings own;    // settings.json
  UserSettings state;  // config.json, with the logins and the installed plugins
};

// Fits the rules and secrets to GitHub's models at the user's GitHub, or to a provider of their
// own.
Result<> fit_copilot_endpoint(policy::Policy& profile, const UserSetup& user,
                              const CopilotSettings& copilot);

}  // namespace redoubt::profiles
