#pragma once

#include "profiles/endpoint.h"

namespace redoubt::profiles {

constexpr Provider kChatGpt{"chatgpt.com", "/backend-api/codex"};

// Where the user has a ChatGPT login in `directory`, and no API key that Codex's settings
// (`layers`) permit, has the profile broker that login's access token. Returns whether it does.
Result<bool> use_chatgpt_login(policy::Policy& profile, const UserSetup& user,
                               const std::string& directory,
                               const std::vector<UserSettings>& layers);

}  // namespace redoubt::profiles
