#pragma once

#include "store/stored_sandbox.h"

// A --root sandbox's files have their owners as ids of the subordinate range that it began with.
// For any other sandbox these do nothing.
namespace redoubt::store {

// Records the present range, unless one is recorded.
Result<> note_id_range(const StoredSandbox& sandbox);
// Fails, with the remedy, if the present range is not the recorded one.
Result<> check_id_range(const StoredSandbox& sandbox);

}  // namespace redoubt::store
