#pragma once

#include "secrets/vault.h"

namespace redoubt::secrets {

// Refuses a variable that would take a credential inside as it is, unless the user has insisted.
// Gives a notice for each on which they have.
Result<Strings> check_plain_variables(const policy::Policy& policy, const Environment& host,
                                      const Vault& vault);

}  // namespace redoubt::secrets
