#pragma once

#include "profiles/user_setup.h"

namespace redoubt::profiles {

// Brings in the scripts and programs that the commands in a settings file name by their paths:
// hooks, a status line, MCP servers. Other files that they name may be private, and get a notice.
void bring_named_programs(policy::Policy& profile, const UserSetup& user, const UserSettings& file);

// Has a file or directory in the user's home copied. One that lies elsewhere, or that the ceiling
// forbids, gets a notice that `needed_by` lacks it.
void bring_path(policy::Policy& profile, const UserSetup& user, const std::string& path,
                const std::string& needed_by);

// Shows read-only a path in the user's home that the agent would otherwise download or unpack
// again. Returns false where it is absent, or there is a ceiling.
bool show_downloaded(policy::Policy& profile, const UserSetup& user, const std::string& relative);

// Takes one of the profile's own `copy` paths out, with a notice, where a ceiling that lists such
// paths lacks it. The agent works without it. Returns whether it stays.
bool copy_if_ceiling_allows(policy::Policy& profile, const UserSetup& user,
                            const std::string& relative);

}  // namespace redoubt::profiles
