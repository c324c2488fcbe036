#pragma once

#include "store/stored_state.h"

// Keeps the kept homes within the state's age and size.
namespace redoubt::store {

struct PrunedHomes {
  Strings removed;         // the projects whose kept homes have gone,
  Strings caches_removed;  // and those that have lost only their caches
  size_t kept = 0;
  uint64_t bytes_kept = 0;
};

// `other_bytes` is what mirrors and undo data take of the size. Caches go first, the least recently
// used first. Conversations and memory go by age, or where they alone exceed the size even without
// their earlier versions, and never while the project has a sandbox that uses them.
Result<PrunedHomes> prune_kept_homes(const State& state, const StatePruning& pruning,
                                     uint64_t other_bytes);

void say_pruned_homes(const PrunedHomes& pruned);

// False where the project has none. Refuses while a sandbox runs on it.
Result<bool> remove_kept_home(const State& state, const std::string& project);

}  // namespace redoubt::store
