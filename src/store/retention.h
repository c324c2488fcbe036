#pragma once

#include <optional>

#include "base/directory.h"

namespace redoubt::store {

// How long, and up to what size in all, the journals of sandboxes that have gone are kept.
struct Retention {
  static constexpr uint64_t kUnlimited = INT64_MAX;

  uint64_t age_ms = 90 * 86'400'000ULL;
  uint64_t bytes = 4096 * kMiB;
  // Likewise the mirrors, the history of applies and the kept homes.
  uint64_t state_age_ms = 30 * 86'400'000ULL;
  uint64_t state_bytes = 10240 * kMiB;

  // The defaults, until the user has saved others.
  static Result<Retention> load(const Directory& state);
  Result<> save(const Directory& state) const;
};

struct JournalPruning {
  Retention retention;
  // Those that were written to more recently stay, whatever their size.
  uint64_t grace_ms = 0;
  bool removes_unsent = false;
};

struct PrunedJournals {
  size_t removed = 0;
  uint64_t bytes = 0;
  // Due to go, and not all with the collector. They have gone only if that was asked for.
  size_t unsent = 0;
};

// The oldest go first, and never one whose sandbox is kept or running.
Result<PrunedJournals> prune_journals(const Directory& state, const JournalPruning& pruning);

}  // namespace redoubt::store
