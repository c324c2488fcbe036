#include "lifecycle/garbage_collection.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "backend/container/cgroup.h"
#include "base/clock.h"
#include "base/report.h"
#include "journal/traffic/spool_recovery.h"
#include "store/cache_mounts.h"
#include "store/frozen/frozen_store.h"
#include "store/image_copies.h"
#include "store/kept_home/home_pruning.h"
#include "store/stored_state.h"

namespace redoubt::lifecycle {
namespace {

constexpr const char* kPrunedStamp = "pruned";
constexpr int64_t kHourMs = 3'600'000;

// A time far in the future counts too: the clock has been put back since.
bool is_an_hour_old(const FileStatus& status) {
  return std::abs(wall_clock_ns() - nanoseconds(status.st_mtim)) / 1'000'000 >= kHourMs;
}

// Whoever began one an hour ago will not finish it.
Result<> remove_old_drafts(const Directory& directory) {
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    const bool is_draft = entry.name.starts_with(".redoubt-") ||
                          entry.name.starts_with(".draft-") ||
                          entry.name.starts_with("journal-key.v1.");
    const auto status = is_draft ? TRY(directory.status(entry.name)) : std::nullopt;
    if (status && is_an_hour_old(*status)) TRY(directory.remove(entry.name));
  }
  return {};
}

Result<> prune_if_due(const store::State& state) {
  const Directory& top = state.directory();
  if (const auto last = TRY(top.status(kPrunedStamp)); last && !is_an_hour_old(*last)) return {};
  const Fd stamp = TRY(top.open_file(kPrunedStamp, O_WRONLY | O_CREAT, 0600));
  // Of many runs that end together, one does it and none waits.
  if (flock(stamp.get(), LOCK_EX | LOCK_NB) < 0) return {};
  TRY(check(futimens(stamp.get(), nullptr), "cannot touch ", top.path_of(kPrunedStamp)));
  const store::Retention retention = TRY(store::Retention::load(top));
  const store::StatePruning pruning{.retention = retention, .grace_ms = kHourMs};
  const uint64_t other_bytes = TRY(store::prune_state(state, pruning)).bytes_kept;
  store::say_pruned_homes(TRY(store::prune_kept_homes(state, pruning, other_bytes)));
  TRY(store::prune_cache_mounts(state, pruning));
  const store::PrunedJournals pruned =
      TRY(store::prune_journals(top, {.retention = retention, .grace_ms = kHourMs}));
  if (pruned.unsent > 0) {
    say({.message = concat("kept ", counted(pruned.unsent, "old journal"),
                           " that the collector has not got"),
         .fix = "redoubt log --send"});
  }
  TRY(state.remove_remains());
  TRY(store::prune_frozen_copies(top, kHourMs));
  TRY(store::prune_image_copies(state, pruning));
  return remove_leftovers(state);
}

}  // namespace

Result<> remove_leftovers(const store::State& state) {
  backend::remove_abandoned_cgroups();
  TRY(state.remove_dead_links());
  const Directory& top = state.directory();
  journal::collect_spools(top);
  TRY(remove_old_drafts(top));
  for (const DirectoryEntry& entry : TRY(top.entries())) {
    const auto inner = entry.type == DT_DIR ? top.subdirectory(entry.name) : fail("not a folder");
    if (inner) TRY(remove_old_drafts(*inner));
  }
  return {};
}

void collect_garbage(const store::State& state) {
  // On a full disk there may be no room for the stamp, and the run has said so already.
  if (const auto kept = prune_if_due(state); !kept && kept.error().errno_value != ENOSPC)
    say(located(kept, "cannot prune").error());
}

}  // namespace redoubt::lifecycle
