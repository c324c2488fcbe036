#pragma once

#include "backend/container/watched_calls.h"
#include "backend/launch_plan.h"
#include "base/directory.h"

namespace redoubt::backend {

// Nearly every rename is of a file, and should cost no more than this.
bool renames_a_file(const WatchedCall& call, const Directory& root);

// The directories that a rename is about to move and for which overlayfs would return EXDEV, as
// paths in the sandbox. This is only advice to the init, which has no more rights than the sandbox.
Strings directories_to_copy_up(const WatchedCall& call, const Directory& root,
                               const std::vector<Mount>& mounts);

}  // namespace redoubt::backend
