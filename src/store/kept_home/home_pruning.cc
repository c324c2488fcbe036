#include "store/kept_home/home_pruning.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "store/kept_home/kept_caches.h"
#include "store/kept_home/kept_home.h"
#include "workspace/history.h"

namespace redoubt::store {
namespace {

struct HomeUsage {
  std::string key;
  std::string project;
  int64_t used_ns = 0;
  uint64_t file_bytes = 0;
  uint64_t cache_bytes = 0;

  bool is_empty() const { return file_bytes + cache_bytes == 0; }
};

Result<int64_t> last_use(const ProjectHome& home) {
  return TRY(workspace::examine(home.directory(), ProjectHome::kProjectName)).modified_ns;
}

Result<std::string> running_on(const ProjectHome& home) {
  for (ProjectHome::Run& run : TRY(home.runs())) {
    if (run.is_alive) return std::move(run.id);
  }
  return std::string();
}

class HomePruner {
 public:
  HomePruner(const State& state, const StatePruning& pruning, uint64_t other_bytes)
      : top_(state.directory()), pruning_(pruning), other_bytes_(other_bytes) {}

  Result<PrunedHomes> run() {
    // Measuring a large cache is slow, so the end of a run does so only when it may be too large.
    TRY(measure_all(pruning_.grace_ms == 0));
    if (is_over(file_bytes_)) versions_age_ms_ = pruning_.grace_ms;
    if (is_over(other_bytes_ + cache_bytes_ + file_bytes_)) TRY(measure_all(true));
    const workspace::PathSet needed = keys_of_sandboxes();
    std::erase_if(homes_, [&](const HomeUsage& home) {
      const bool is_due = is_older(home.used_ns, pruning_.retention.state_age_ms) ||
                          (is_over(file_bytes_) && is_older(home.used_ns, pruning_.grace_ms));
      return (pruning_.removes_all || (is_due && !needed.contains(home.key))) && remove(home);
    });
    for (const HomeUsage& home : homes_) {
      if (home.cache_bytes > 0 && (is_over(other_bytes_ + cache_bytes_ + file_bytes_) ||
                                   is_older(home.used_ns, pruning_.retention.state_age_ms)))
        TRY(remove_caches(home));
    }
    if (failure_) return Failure(*failure_);
    std::erase_if(homes_, [](const HomeUsage& home) { return home.is_empty(); });
    pruned_.kept = homes_.size();
    pruned_.bytes_kept = cache_bytes_ + file_bytes_;
    return pruned_;
  }

 private:
  bool is_over(uint64_t bytes) const { return bytes > pruning_.retention.state_bytes; }
  static bool is_older(int64_t time_ns, uint64_t age_ms) {
    const uint64_t passed_ms = std::max<int64_t>(wall_clock_ns() - time_ns, 0) / 1'000'000;
    return passed_ms >= age_ms;
  }

  Result<> measure_all(bool is_exact) {
    homes_.clear();
    file_bytes_ = cache_bytes_ = 0;
    for (const std::string& key : workspace::DiskTree(top_).names_in(ProjectHome::kFolderName)) {
      if (key.starts_with('.')) continue;
      auto usage = measure(key, is_exact);
      if (!usage && usage.error().is_not_found()) continue;
      const HomeUsage& home = homes_.emplace_back(TRY(std::move(usage)));
      file_bytes_ += home.file_bytes;
      cache_bytes_ += home.cache_bytes;
    }
    std::ranges::sort(homes_, {}, &HomeUsage::used_ns);
    return {};
  }

  Result<HomeUsage> measure(const std::string& key, bool is_exact) const {
    const ProjectHome home = TRY(ProjectHome::open(top_, key));
    const Directory& own = home.directory();
    TRY(remove_old_versions(own));
    HomeUsage usage{.key = key,
                    .project = own.read(ProjectHome::kProjectName).value_or(own.path()),
                    .used_ns = TRY(last_use(home))};
    for (const DirectoryEntry& entry : TRY(own.entries())) {
      const auto inner = own.subdirectory(entry.name);
      if (inner && entry.name != KeptCaches::kFolderName) usage.file_bytes += bytes_in(*inner);
    }
    if (!own.has(KeptCaches::kFolderName)) return usage;
    const KeptCaches caches = TRY(KeptCaches::open(home));
    if (is_exact && caches.estimated_bytes() > 0)
      TRY(caches.set_estimated_bytes(bytes_in(TRY(own.subdirectory(KeptCaches::kFolderName)))));
    usage.cache_bytes = caches.estimated_bytes();
    return usage;
  }

  Result<> remove_old_versions(const Directory& home) const {
    for (const std::string& name : workspace::DiskTree(home).names_in(ProjectHome::kReplacedName)) {
      const auto time_ns = static_cast<int64_t>(parse_unsigned(name).value_or(0));
      if (is_older(time_ns, versions_age_ms_))
        TRY(home.remove(join_path(ProjectHome::kReplacedName, name)));
    }
    return {};
  }

  workspace::PathSet keys_of_sandboxes() const {
    workspace::PathSet keys;
    for (const std::string& id : workspace::DiskTree(top_).names_in("sandboxes")) {
      const auto terms = top_.subdirectory("sandboxes/" + id).and_then(home_terms_of);
      if (terms && *terms) keys.insert((*terms)->key);
    }
    return keys;
  }

  bool remove(const HomeUsage& usage) {
    const auto removed = [&]() -> Result<bool> {
      const ProjectHome home = TRY(ProjectHome::open(top_, usage.key));
      if (TRY(last_use(home)) != usage.used_ns || !TRY(running_on(home)).empty()) return false;
      TRY(home.remove());
      return true;
    }();
    if (!removed && !removed.error().is_not_found()) failure_ = removed.error();
    if (!removed.value_or(false)) return false;
    file_bytes_ -= usage.file_bytes;
    cache_bytes_ -= usage.cache_bytes;
    if (!usage.is_empty()) pruned_.removed.push_back(usage.project);
    return true;
  }

  Result<> remove_caches(const HomeUsage& usage) {
    const auto home = ProjectHome::open(top_, usage.key);
    if (!home) return home.error().is_not_found() ? Result<>() : Failure(home.error());
    if (TRY(KeptCaches::open(*home)).is_mounted()) return {};
    // In one step, since a tool may trust a package whose directory is only partly there.
    TRY(home->directory().remove(".draft-caches"));
    TRY(home->directory().move(KeptCaches::kFolderName, home->directory(), ".draft-caches"));
    TRY(home->directory().remove(".draft-caches"));
    cache_bytes_ -= usage.cache_bytes;
    pruned_.caches_removed.push_back(usage.project);
    return {};
  }

  const Directory& top_;
  const StatePruning& pruning_;
  uint64_t other_bytes_;
  uint64_t versions_age_ms_ = pruning_.retention.state_age_ms;  // of those in replaced/
  std::vector<HomeUsage> homes_;                                // the least recently used first
  uint64_t file_bytes_ = 0;
  uint64_t cache_bytes_ = 0;
  std::optional<Error> failure_;
  PrunedHomes pruned_;
};

}  // namespace

Result<PrunedHomes> prune_kept_homes(const State& state, const StatePruning& pruning,
                                     uint64_t other_bytes) {
  return HomePruner(state, pruning, other_bytes).run();
}

void say_pruned_homes(const PrunedHomes& pruned) {
  for (const std::string& project : pruned.removed) say("pruned the kept home of " + project);
  for (const std::string& project : pruned.caches_removed)
    say("pruned the kept package caches of " + project);
}

Result<bool> remove_kept_home(const State& state, const std::string& project) {
  const auto home = ProjectHome::open(
      state.directory(), ProjectHome::key_of(project, workspace::identity_of(project)));
  if (!home) return home.error().is_not_found() ? Result<bool>(false) : Failure(home.error());
  if (const std::string id = TRY(running_on(*home)); !id.empty()) {
    return fail(concat("the sandbox ", id, " is running on the kept home of ", project),
                "end its command first, or: redoubt stop " + id);
  }
  TRY(home->remove());
  return true;
}

}  // namespace redoubt::store
