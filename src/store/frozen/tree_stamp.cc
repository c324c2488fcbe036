#include "store/frozen/tree_stamp.h"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ranges>
#include <thread>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "workspace/copy.h"
#include "workspace/open_files.h"
#include "workspace/survey.h"

namespace redoubt::store {

bool is_open_to_owner(mode_t mode) {
  const mode_t needed = S_ISDIR(mode) ? workspace::kEnterMode : S_IRUSR;
  return (!S_ISDIR(mode) && !S_ISREG(mode)) || (mode & needed) == needed;
}

bool TreeStamp::is_sound_on(const Directory& directory) {
  constexpr long kTypes[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                             F2FS_SUPER_MAGIC};
  struct statfs filesystem{};
  return fstatfs(directory.fd(), &filesystem) == 0 && contains(kTypes, filesystem.f_type);
}

bool TreeStamp::Row::is_readable() const {
  return is_open_to_owner(mode) && path.size() <= workspace::kMaxPathLength;
}

Result<TreeStamp::Rows> TreeStamp::list(const Directory& tree, const std::string& path,
                                        const workspace::PathSet& skipped) {
  Rows rows;
  const Directory directory = TRY(tree.subdirectory(path));
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    std::string inner = join_path(path, entry.name);
    const auto status = skipped.contains(inner) ? std::nullopt : TRY(directory.status(entry.name));
    if (!status) continue;
    rows.push_back({std::move(inner), status->st_ino, status->st_mode, status->st_size,
                    nanoseconds(status->st_ctim)});
  }
  return rows;
}

// This is most of a further fork's time, so threads share the directories.
std::vector<Result<TreeStamp::Rows>> TreeStamp::list_all(const Directory& tree,
                                                         const Strings& paths,
                                                         const workspace::PathSet& skipped) {
  constexpr size_t kDirectoriesForAThread = 16;
  constexpr size_t kMostThreads = 8;
  std::vector<Result<Rows>> listed(paths.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < paths.size(); i = next++) listed[i] = list(tree, paths[i], skipped);
  };
  const size_t count = std::min({paths.size() / kDirectoriesForAThread, kMostThreads,
                                 size_t{std::thread::hardware_concurrency()}});
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < count) threads.emplace_back(work);
  work();
  threads.clear();
  return listed;
}

Result<TreeStamp> TreeStamp::take(const Directory& tree, const workspace::PathSet& skipped) {
  TreeStamp stamp;
  for (Strings level = {""}; !level.empty();) {
    for (Result<Rows>& rows : list_all(tree, std::exchange(level, {}), skipped)) {
      for (Row& row : TRY(std::move(rows))) {
        if (S_ISDIR(row.mode) && row.is_readable()) level.push_back(row.path);
        stamp.rows_.push_back(std::move(row));
      }
    }
  }
  return stamp;
}

// Order matters: a file that is opened after the clock's tick gets a later ctime with its first
// write, and one that was opened before it is still open, or has been written for the last time.
workspace::PathSet TreeStamp::settle(const Directory& tree) const {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const int64_t now_ns = wall_clock_ns();
  const int64_t this_second_ns = now_ns - (now_ns % kSecondNs);
  // ext4 with small inodes keeps whole seconds.
  const bool is_coarse = contains(rows_ | std::views::transform(&Row::changed_ns), this_second_ns);
  workspace::wait_for_file_clock(is_coarse ? this_second_ns + kSecondNs : now_ns);

  workspace::PathSet unsettled;
  for (const Row& row : rows_) {
    if (!row.is_readable() ||
        (S_ISREG(row.mode) && !workspace::is_closed_to_writers(tree, row.path)))
      unsettled.insert(row.path);
  }
  return unsettled;
}

void TreeStamp::leave_out(const workspace::PathSet& paths) {
  std::erase_if(rows_, [&](const Row& row) { return paths.contains(row.path); });
}

std::string TreeStamp::digest(std::string_view seed) const {
  Sha256 hash;
  hash.add(sha256_hex(seed));
  for (const Row& row : rows_) {
    const std::array<uint64_t, 5> facts = {row.inode, row.mode, static_cast<uint64_t>(row.size),
                                           static_cast<uint64_t>(row.changed_ns), row.path.size()};
    hash.add({reinterpret_cast<const char*>(facts.data()), sizeof facts});
    hash.add(row.path);
  }
  return hash.finish_hex();
}

}  // namespace redoubt::store
