#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Brings the user's extensions and an organisation's settings and policies for Gemini CLI, and
// turns off the MCP servers that could not start. `own` is the user's settings file.
Result<> bring_gemini_setup(policy::Policy& profile, const UserSetup& user,
                            const UserSettings& own);

}  // namespace redoubt::profiles
