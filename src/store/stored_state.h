#pragma once

#include "store/retention.h"
#include "store/state.h"

// Keeps the projects' mirrors, the history of applies and the spent sandboxes that it can revive
// within one age and one size.
namespace redoubt::store {

struct StatePruning {
  Retention retention;
  // Those that were used more recently stay, whatever their size.
  uint64_t grace_ms = 0;
  bool removes_all = false;
};

struct PrunedState {
  size_t applies_removed = 0;
  size_t mirrors_removed = 0;
  size_t applies_kept = 0;
  size_t mirrors_kept = 0;
  uint64_t bytes_kept = 0;
};

// What a tree takes on the disk.
uint64_t bytes_in(const Directory& directory, int depth = 0);

// The least recently used go first. A mirror that a kept sandbox needs stays, and so does each
// project's latest apply until it is too old.
Result<PrunedState> prune_state(const State& state, const StatePruning& pruning);

}  // namespace redoubt::store
