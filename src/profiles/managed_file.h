#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Has an organisation's settings file in /etc show inside, read-only and without credentials, with
// the programs that it names.
void bring_managed_file(policy::Policy& profile, const UserSetup& user, const UserSettings& file);

}  // namespace redoubt::profiles
