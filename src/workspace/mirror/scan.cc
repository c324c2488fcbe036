#include "workspace/mirror/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/clock.h"
#include "base/path.h"
#include "workspace/host_run_files.h"
#include "workspace/survey.h"

namespace redoubt::workspace {
namespace {

using Row = ManifestRow;

constexpr size_t kRowsInAShare = 1024;
constexpr int kMostScanThreads = 8;

// Opening a directory once spares each stat the walk down to it.
class RowChecker {
 public:
  RowChecker(const Directory& tree, const TreeManifest& manifest, bool skips_bulk)
      : tree_(tree), manifest_(manifest), skips_bulk_(skips_bulk) {}

  bool is_stale(const Row& row) {
    if (skips_bulk_ && row.has(Row::kInLargeTree | Row::kLinked)) return false;
    if (row.has(Row::kRacy)) return true;
    const bool is_fixed =
        row.has(Row::kGitObject) || (row.has(Row::kInLargeTree) && row.has(Row::kLinked));
    if (is_fixed && !row.is_directory()) return false;
    const std::string_view path = manifest_.path_of(row);
    const size_t slash = row.is_directory() ? std::string_view::npos : path.rfind('/');
    if (slash != std::string_view::npos && path.substr(0, slash) != parent_path_) {
      parent_path_ = path.substr(0, slash);
      parent_ = Fd(openat(tree_.fd(), parent_path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    }
    FileStatus status{};
    const bool exists =
        fstatat(slash == std::string_view::npos ? tree_.fd() : parent_.get(),
                path.data() + (slash + 1), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
    return !row.matches(exists ? Entry::from(status) : Entry());
  }

 private:
  const Directory& tree_;
  const TreeManifest& manifest_;
  bool skips_bulk_;
  std::string parent_path_;
  Fd parent_;
};

int usable_processors() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

class Scanner {
 public:
  Scanner(const Directory& tree, const TreeManifest* old, const std::vector<char>& stale,
          const ScanOptions& options, MaskPlanner& planner)
      : tree_(tree), old_(old), stale_(stale), options_(options), planner_(planner) {}

  Result<Scan> run() {
    scan_.started_ns = wall_clock_ns();
    if (old_ != nullptr) scan_.rows.reserve(old_->rows().size() + kRowsInAShare);
    const Entry top = Entry::from(TRY(file_status(tree_.fd())));
    TRY(add("", old_ != nullptr ? old_->rows().data() : nullptr, &top, {}));
    return std::move(scan_);
  }

 private:
  struct Place {
    int depth = 0;
    uint16_t inherited = 0;
    bool is_in_git_directory = false;
  };

  bool is_stale(const Row& old) const {
    return !stale_.empty() && stale_[&old - old_->rows().data()] != 0;
  }

  bool is_skipped(std::string_view path, const Row* old, bool is_directory) const {
    if (!options_.skips_bulk) return false;
    if (old != nullptr && old->has(Row::kInLargeTree | Row::kLinked) && !old->has(Row::kGitObject))
      return true;
    return is_directory && !dependency_tree_of(path).empty();
  }

  void carry_over(const Row& top) {
    for (const Row& old : old_->rows().subspan(&top - old_->rows().data(), top.descendants + 1)) {
      ScannedRow& added = scan_.rows.emplace_back(old_->path_of(old), old, &old);
      added.is_carried = true;
    }
  }

  // `now` is null where the old row still holds.
  Result<> add(std::string_view path, const Row* old, const Entry* now, Place place) {
    const bool is_directory = now != nullptr ? now->is_directory() : old->is_directory();
    if (is_skipped(path, old, is_directory)) {
      if (old != nullptr) carry_over(*old);
      return {};
    }
    const bool has_changed = now != nullptr && (old == nullptr || !old->matches(*now));
    ScannedRow added{.path = path, .row = has_changed ? Row::from(*now) : *old, .old = old};
    Row& row = added.row;
    row.flags &= ~(Row::kHidden | Row::kRedacted);
    row.flags |= place.inherited;
    row.descendants = 0;
    if (has_changed) {
      if (is_racy(row.changed_ns, scan_.started_ns)) row.flags |= Row::kRacy;
      const bool stays_directory = is_directory && old != nullptr && old->is_directory();
      added.is_dirty = !stays_directory || old->mode != row.mode;
      if (stays_directory) row.layer = old->layer;
      if (stays_directory) row.flags |= old->flags & Row::kInLargeTree;
    }
    if (row.type == Entry::Type::kSpecial) row.flags |= Row::kHidden;
    const bool enters = consult_planner(added, has_changed) && is_directory;
    const size_t index = scan_.rows.size();
    scan_.rows.push_back(added);
    if (!enters) return {};

    place = {.depth = place.depth + 1,
             .inherited = static_cast<uint16_t>(row.flags & (Row::kInLargeTree | Row::kGitObject)),
             .is_in_git_directory = place.is_in_git_directory || planner_.is_git_directory(path)};
    if (place.is_in_git_directory && has_objects(path)) place.inherited |= Row::kGitObject;
    const bool must_list = has_changed || old->has(Row::kHidden);
    TRY(must_list ? list(index, place) : revisit(*old, place));
    scan_.rows[index].row.descendants = static_cast<uint32_t>(scan_.rows.size() - index - 1);
    return {};
  }

  bool has_objects(std::string_view path) const {
    if (base_name(path) != "objects") return false;
    const std::string above = parent_path(path);
    return base_name(above) == "lfs" || tree_.has(join_path(above, "HEAD"));
  }

  bool consult_planner(ScannedRow& added, bool has_changed) {
    Row& row = added.row;
    if (added.path.empty() || row.has(Row::kGitObject)) return true;
    if (!has_changed && !options_.replans_all && !row.has(Row::kNotable)) return true;
    const auto [enters, is_notable] = planner_.visit(std::string(added.path), row.type);
    row.flags =
        static_cast<uint16_t>((row.flags & ~Row::kNotable) | (is_notable ? Row::kNotable : 0));
    return enters;
  }

  Result<> revisit(const Row& directory, const Place& place) {
    for (const Row* old : old_->children_of(directory)) {
      if (old->has(Row::kSynthetic)) continue;
      const std::string_view path = old_->path_of(*old);
      const Entry now =
          is_stale(*old) ? examine(tree_, std::string(path)).value_or(Entry()) : Entry();
      // One that has just gone is found when its directory is listed, the next time.
      TRY(add(path, old, now.exists() ? &now : nullptr, place));
    }
    return {};
  }

  Result<> list(size_t index, const Place& place) {
    const std::string directory(scan_.rows[index].path);
    const Row* old = scan_.rows[index].old;
    const bool in_reach = place.depth <= kMaxTreeDepth && directory.size() <= kMaxPathLength;
    const auto opened =
        in_reach ? tree_.subdirectory(directory) : fail_with_errno(EACCES, directory);
    if (!opened || (!directory.empty() && !opened->has(""))) {
      const int code = opened ? EACCES : opened.error().errno_value;
      if (directory.empty() || !contains(std::array{EACCES, ENOENT, ENOTDIR, ELOOP}, code))
        return Failure(opened.error());
      // What cannot be looked into may hold credentials.
      scan_.rows[index].row.flags |= Row::kHidden | (code == EACCES ? 0 : Row::kRacy);
      return {};
    }
    std::map<std::string, const Row*> names;
    for (DirectoryEntry& entry : TRY(opened->entries())) {
      // A lock that a host's git holds at this moment would stop the sandbox's git for good.
      if ((!place.is_in_git_directory || !entry.name.ends_with(".lock")) &&
          !entry.name.starts_with(kApplyDraftPrefix))
        names.emplace(std::move(entry.name), nullptr);
    }
    if (old != nullptr) {
      for (const Row* child : old_->children_of(*old))
        names[base_name(old_->path_of(*child))] = child;
    }
    for (const auto& [name, known] : names) {
      const Entry now = examine(*opened, name).value_or(Entry());
      const Row* before = known != nullptr && !known->has(Row::kSynthetic) ? known : nullptr;
      const std::string_view path = known != nullptr
                                        ? old_->path_of(*known)
                                        : scan_.paths.emplace_back(join_path(directory, name));
      if (now.exists()) {
        TRY(add(path, before, &now, place));
      } else if (before != nullptr && is_skipped(path, before, before->is_directory())) {
        carry_over(*before);
      } else if (before != nullptr) {
        scan_.rows[index].is_dirty = true;
      }
    }
    return {};
  }

  const Directory& tree_;
  const TreeManifest* old_;
  const std::vector<char>& stale_;
  const ScanOptions& options_;
  MaskPlanner& planner_;
  Scan scan_;
};

}  // namespace

bool is_racy(int64_t changed_ns, int64_t now_ns) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  constexpr int64_t kLongestTickNs = 10'000'000;
  // A filesystem that keeps whole seconds may round a later change down by two.
  const int64_t tick = changed_ns % kSecondNs == 0 ? 2 * kSecondNs : kLongestTickNs;
  return changed_ns + tick > now_ns && changed_ns < now_ns + (60 * kSecondNs);
}

std::vector<char> find_stale_rows(const Directory& tree, const TreeManifest& old, bool skips_bulk) {
  const auto rows = old.rows();
  std::vector<char> stale(rows.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    RowChecker checker(tree, old, skips_bulk);
    for (size_t first = 0; (first = next.fetch_add(kRowsInAShare)) < rows.size();) {
      for (size_t i = first; i < std::min(first + kRowsInAShare, rows.size()); ++i)
        stale[i] = checker.is_stale(rows[i]) ? 1 : 0;
    }
  };
  {
    const size_t count = std::min<size_t>(rows.size() / kRowsInAShare,
                                          std::min(usable_processors(), kMostScanThreads));
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < count) threads.emplace_back(work);
    work();
  }
  if (!contains(stale, 1)) stale.clear();
  return stale;
}

Result<Scan> scan_tree(const Directory& tree, const TreeManifest* old,
                       const std::vector<char>& stale, const ScanOptions& options,
                       MaskPlanner& planner) {
  return Scanner(tree, old, stale, options, planner).run();
}

}  // namespace redoubt::workspace
