#pragma once

#include "store/stored_state.h"

// The directories of RUN --mount=type=cache, in cache-mounts.v1/NAME/files.
namespace redoubt::store {

struct CacheMountRequest {
  std::string name;
  // Of a new directory, by the ids inside.
  uint32_t mode = 0755;
  uint32_t uid = 0;
  uint32_t gid = 0;
  bool is_emptied = false;
};

struct CacheMount {
  Directory lock;
  std::string files;
};

// Waits until no other build has it.
Result<CacheMount> open_cache_mount(const State& state, const CacheMountRequest& request);

struct PrunedCacheMounts {
  size_t removed = 0;
  size_t kept = 0;
  uint64_t bytes_kept = 0;
};

// Keeps them within the state's age and size. The least recently used go first.
Result<PrunedCacheMounts> prune_cache_mounts(const State& state, const StatePruning& pruning);

}  // namespace redoubt::store
