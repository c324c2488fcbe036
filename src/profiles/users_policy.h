#pragma once

#include "policy/load.h"
#include "store/host.h"

namespace redoubt::profiles {

// Fitting a profile reads the agent's settings, which may contain keys.
// kForConsent adds the keys that a run does without until the user has accepted them.
enum class Profiles : uint8_t { kFitted, kForConsent, kAsBuiltIn };

// From all of this user's sources. `project` is empty where there is none.
Result<policy::LoadedPolicy> load_users_policy(const store::Host& host, const std::string& project,
                                               const policy::PolicyFlags& flags,
                                               Profiles profiles = Profiles::kFitted);
// Likewise, for a sandbox of the API token with that name. With no name, it is the user's own.
Result<policy::LoadedPolicy> load_owners_policy(const store::Host& host, const std::string& project,
                                                const policy::PolicyFlags& flags,
                                                const std::string& token);

}  // namespace redoubt::profiles
