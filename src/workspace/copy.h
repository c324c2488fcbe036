#pragma once

#include "workspace/mirror/snapshot.h"

namespace redoubt::workspace {

// Fills a store's empty upper directory with a copy of the snapshot, for a sandbox that can have no
// overlay, and lists it, so that a review need not read the files that stay untouched.
Result<> fill_copy(const Snapshot& snapshot, const Directory& store);

// Files are stamped by a coarse clock. Until it ticks, a change would look like the copying.
void wait_for_file_clock(int64_t after_ns);

}  // namespace redoubt::workspace
