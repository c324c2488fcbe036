#pragma once

#include "secrets/vault.h"
#include "store/stored_sandbox.h"

namespace redoubt::store {

// Gives each secret the placeholder that it had in this sandbox's earlier runs, and stores the new
// ones. A program may have written one to a file, as `npm config set` does.
Result<> keep_placeholders(const StoredSandbox& sandbox, secrets::Vault& vault);

// Those of all of the sandbox's runs.
Result<Strings> placeholders_of(const StoredSandbox& sandbox);

}  // namespace redoubt::store
