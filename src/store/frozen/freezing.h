#pragma once

#include "store/stored_sandbox.h"
#include "workspace/store_copy.h"

namespace redoubt::store {

// Whose the files of a sandbox's user are on the disk.
Result<workspace::FileOwner> owner_on_host(const SandboxRecord& record);

// Gives a new sandbox the lists of frozen copies for all that it can share of another's trees. It
// makes a copy only of a tree that has changed since the last fork. What the new one needs besides
// is put in `how.parts`. The original must be locked, and stopped or frozen.
Result<> share_trees(const Directory& state, const StoredSandbox& original, const Directory& fork,
                     workspace::StoreCopy& how);

}  // namespace redoubt::store
