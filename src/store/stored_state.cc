#include "store/stored_state.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "workspace/history.h"
#include "workspace/survey.h"

namespace redoubt::store {
namespace {

// One thing that can be removed.
struct StoredItem {
  int64_t used_ns = 0;
  uint64_t bytes = 0;
  std::string mirror;  // its name, or else
  workspace::ApplyRecord apply;
  bool is_latest = false;    // of its project's applies
  bool is_orphaned = false;  // a mirror whose project has gone
};

class StatePruner {
 public:
  StatePruner(const State& state, const StatePruning& pruning)
      : top_(state.directory()), history_(top_), pruning_(pruning) {}

  Result<PrunedState> run() {
    list_applies();
    list_mirrors();
    uint64_t total = 0;
    for (const StoredItem& item : items_) total += item.bytes;
    // Applies first among those of one age or none, since their sandboxes keep mirrors in use.
    std::ranges::stable_sort(items_, {}, [&](const StoredItem& item) {
      const bool is_due = pruning_.removes_all || is_expired(item);
      return std::pair(is_due && item.mirror.empty() ? 0 : 1, item.used_ns);
    });
    for (const StoredItem& item : items_) {
      const bool is_excess = total > pruning_.retention.state_bytes && !item.is_latest &&
                             age_ms(item) >= pruning_.grace_ms;
      const bool goes = pruning_.removes_all || is_expired(item) || is_excess || item.is_orphaned;
      const bool is_removed = item.mirror.empty() ? goes && TRY(remove_apply(item.apply))
                                                  : TRY(prune_mirror(item.mirror, goes));
      if (is_removed) total -= item.bytes;
      size_t& applies = is_removed ? pruned_.applies_removed : pruned_.applies_kept;
      size_t& mirrors = is_removed ? pruned_.mirrors_removed : pruned_.mirrors_kept;
      ++(item.mirror.empty() ? applies : mirrors);
    }
    pruned_.bytes_kept = total;
    return pruned_;
  }

 private:
  static uint64_t age_ms(const StoredItem& item) {
    return std::max<int64_t>(wall_clock_ns() - item.used_ns, 0) / 1'000'000;
  }
  bool is_expired(const StoredItem& item) const {
    return age_ms(item) >= pruning_.retention.state_age_ms;
  }

  // A sandbox that is kept only for this apply to be undone.
  std::optional<StoredSandbox> spent_sandbox(const workspace::ApplyRecord& apply) const {
    auto sandbox = StoredSandbox::open(top_, apply.sandbox_id);
    if (!sandbox || !sandbox->record().finished ||
        workspace::History::last_of(sandbox->directory()) != apply.id)
      return std::nullopt;
    return std::move(*sandbox);
  }

  void list_applies() {
    workspace::PathSet projects;
    for (workspace::ApplyRecord& apply : history_.list().records) {
      StoredItem item{.used_ns = apply.time_ns, .is_latest = projects.insert(apply.project).second};
      if (const auto directory = history_.open(apply.id)) item.bytes = bytes_in(*directory);
      if (const auto sandbox = spent_sandbox(apply)) item.bytes += bytes_in(sandbox->directory());
      item.apply = std::move(apply);
      items_.push_back(std::move(item));
    }
  }

  void list_mirrors() {
    for (const std::string& name : workspace::DiskTree(top_).names_in(workspace::kMirrorsName)) {
      const workspace::Mirror::Usage usage = workspace::Mirror::usage_of(top_, name);
      items_.push_back({.used_ns = usage.used_ns,
                        .bytes = usage.bytes,
                        .mirror = name,
                        .is_orphaned = usage.tree.empty() || !is_directory(usage.tree)});
    }
  }

  Result<bool> remove_apply(const workspace::ApplyRecord& apply) const {
    const Fd turn = TRY(history_.lock_project(apply.project));
    if (auto sandbox = spent_sandbox(apply)) {
      if (!sandbox->try_lock()) return false;
      if (sandbox->record().finished) TRY(sandbox->remove());
    }
    TRY(history_.remove(apply.id));
    return true;
  }

  Result<bool> prune_mirror(const std::string& name, bool goes) const {
    return workspace::Mirror::prune(top_, name, goes, [&] {
      return StoredSandbox::all_stores(top_).map(
          [&](const Strings& stores) { return workspace::snapshots_in_use(stores, name); });
    });
  }

  const Directory& top_;
  workspace::History history_;
  const StatePruning& pruning_;
  std::vector<StoredItem> items_;
  PrunedState pruned_;
};

}  // namespace

uint64_t bytes_in(const Directory& directory, int depth) {
  uint64_t bytes = 0;
  for (const DirectoryEntry& entry : directory.entries().value_or(std::vector<DirectoryEntry>())) {
    const FileStatus status =
        directory.status(entry.name).value_or(std::nullopt).value_or(FileStatus{});
    bytes += status.st_blocks * S_BLKSIZE;
    if (!S_ISDIR(status.st_mode) || depth >= workspace::kMaxTreeDepth) continue;
    if (const auto inner = directory.subdirectory(entry.name)) bytes += bytes_in(*inner, depth + 1);
  }
  return bytes;
}

Result<PrunedState> prune_state(const State& state, const StatePruning& pruning) {
  return StatePruner(state, pruning).run();
}

}  // namespace redoubt::store
