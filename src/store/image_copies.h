#pragma once

#include "store/stored_state.h"

namespace redoubt::store {

struct PrunedImageCopies {
  size_t removed = 0;
  size_t kept = 0;
  uint64_t bytes_kept = 0;
};

// Keeps the owners layers and microVM disks that no sandbox has within the state's age and size.
// The least recently used go first.
Result<PrunedImageCopies> prune_image_copies(const State& state, const StatePruning& pruning);

}  // namespace redoubt::store
