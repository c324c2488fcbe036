#pragma once

#include "profiles/user_setup.h"

// A built-in profile describes a program as it is installed. These fit one to the user's own
// set-up of that program: its endpoint, its key, and the files that its settings name.
namespace redoubt::profiles {

Result<> fit_profile(policy::Policy& profile, const UserSetup& user);

Result<> fit_claude(policy::Policy& profile, const UserSetup& user);
Result<> fit_codex(policy::Policy& profile, const UserSetup& user);
Result<> fit_copilot(policy::Policy& profile, const UserSetup& user);
Result<> fit_gemini(policy::Policy& profile, const UserSetup& user);
Result<> fit_github(policy::Policy& profile, const UserSetup& user);
Result<> fit_opencode(policy::Policy& profile, const UserSetup& user);

}  // namespace redoubt::profiles
