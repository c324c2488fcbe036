#pragma once

#include "profiles/user_setup.h"

// Parts of a user's set-up that would raise a question at each start, for want of a grant.
namespace redoubt::profiles {

// Whether the server's host, or the registry that it is fetched from, is allowed. If not, a notice
// says that it is left out, and names the flag. `server` has its name as its key.
bool can_start_mcp_server(const UserSetup& user, const JsonValue& server);

bool can_reach_npm(const policy::Policy& written);

}  // namespace redoubt::profiles
