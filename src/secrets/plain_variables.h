#pragma once

#include "secrets/vault.h"

namespace redoubt::secrets {

// Refuses a variable that would carry a real credential into the sandbox, unless the policy lists
// it as plain. Returns a notice for each one that is listed.
Result<Strings> check_plain_variables(const policy::Policy& policy, const Environment& host,
                                      const Vault& vault);

}  // namespace redoubt::secrets
