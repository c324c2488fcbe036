#include "store/cache_mounts.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "confine/id_map.h"
#include "confine/owner_access.h"

namespace redoubt::store {
namespace {

constexpr const char* kCacheMountsName = "cache-mounts.v1";
constexpr const char* kCacheFilesName = "files";

Result<Directory> lock_cache_mount(const State& state, const std::string& name) {
  while (true) {
    Directory own = TRY(state.directory().make_subdirectory(join_path(kCacheMountsName, name)));
    TRY(check(TEMP_FAILURE_RETRY(flock(own.fd(), LOCK_EX)), "cannot lock ", own.path()));
    // It may have been pruned during the wait.
    if (TRY(file_status(own.fd())).st_nlink > 0) return own;
  }
}

Result<> make_cache_files(const Directory& own, const CacheMountRequest& request) {
  const Directory files = TRY(own.make_subdirectory(kCacheFilesName));
  TRY(check(fchmod(files.fd(), request.mode & 01777), "cannot set a mode"));
  if (request.uid == 0 && request.gid == 0) return {};
  const confine::IdMap ids = TRY(confine::find_id_map());
  const uid_t uid = request.uid == 0 ? geteuid() : ids.users.first + request.uid;
  const gid_t gid = request.gid == 0 ? getegid() : ids.groups.first + request.gid;
  return TRY(confine::OwnerAccess::open()).run([&] {
    return check(fchown(files.fd(), uid, gid), "cannot set the owner of ", files.path());
  });
}

}  // namespace

Result<CacheMount> open_cache_mount(const State& state, const CacheMountRequest& request) {
  Directory own = TRY(lock_cache_mount(state, request.name));
  if (request.is_emptied) TRY(confine::remove_as_any_owner(own, kCacheFilesName));
  if (!own.has(kCacheFilesName)) TRY(make_cache_files(own, request));
  TRY(check(futimens(own.fd(), nullptr), "cannot touch ", own.path()));
  std::string files = own.path_of(kCacheFilesName);
  return CacheMount{std::move(own), std::move(files)};
}

Result<PrunedCacheMounts> prune_cache_mounts(const State& state, const StatePruning& pruning) {
  PrunedCacheMounts pruned;
  const auto all = state.directory().subdirectory(kCacheMountsName);
  if (!all) return pruned;
  std::vector<std::pair<uint64_t, std::string>> by_age;
  for (const DirectoryEntry& entry : TRY(all->entries())) {
    const FileStatus status = TRY(all->status(entry.name)).value_or(FileStatus{});
    by_age.emplace_back(std::abs(wall_clock_ns() - nanoseconds(status.st_mtim)) / 1'000'000,
                        entry.name);
  }
  std::ranges::sort(by_age);
  const auto access = confine::OwnerAccess::open(!by_age.empty()).value_or(confine::OwnerAccess());
  for (const auto& [age_ms, name] : by_age) {
    const auto own = all->subdirectory(name);
    if (!own) continue;
    const uint64_t bytes = TRY(access.run([&]() -> Result<uint64_t> { return bytes_in(*own); }));
    const bool is_over = age_ms >= pruning.retention.state_age_ms ||
                         pruned.bytes_kept + bytes > pruning.retention.state_bytes;
    if ((pruning.removes_all || (is_over && age_ms >= pruning.grace_ms)) &&
        flock(own->fd(), LOCK_EX | LOCK_NB) == 0) {
      TRY(confine::remove_as_any_owner(*all, name));
      ++pruned.removed;
    } else {
      ++pruned.kept;
      pruned.bytes_kept += bytes;
    }
  }
  return pruned;
}

}  // namespace redoubt::store
