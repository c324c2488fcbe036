#include "rootfs/etc/etc_index.h"

#include <fcntl.h>

#include <cstdlib>
#include <cstring>

#include "base/clock.h"

namespace redoubt::rootfs {
namespace {

// Stored after each path and its NUL. An index does not outlast a boot, so byte order does not
// matter.
struct IndexedStatus {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t mode = 0;
  int64_t changed_ns = 0;
  bool operator==(const IndexedStatus&) const = default;
};

constexpr int64_t kAnyChangeTime = -1;
constexpr int64_t kNoChangeTime = -2;

IndexedStatus indexed(const FileStatus& status) {
  return {status.st_dev, status.st_ino, status.st_mode, nanoseconds(status.st_ctim)};
}

// A second change within the same tick of the filesystem's clock would not show.
bool changed_just_now(const FileStatus& status) {
  const int64_t tick_ns = status.st_ctim.tv_nsec == 0 ? 2'000'000'000 : 20'000'000;
  return std::abs(wall_clock_ns() - nanoseconds(status.st_ctim)) < tick_ns;
}

}  // namespace

void EtcIndex::add(const std::string& path, const std::optional<FileStatus>& status, Watch watch) {
  IndexedStatus entry = indexed(status.value_or(FileStatus{}));
  if (watch == Watch::kAccess) {
    entry.changed_ns = kAnyChangeTime;
  } else if (status && changed_just_now(*status)) {
    entry.changed_ns = kNoChangeTime;
  }
  bytes_ += path + '\0';
  bytes_.append(reinterpret_cast<const char*>(&entry), sizeof entry);
}

bool EtcIndex::is_current(std::string_view bytes, const std::string& inputs, const Directory& etc) {
  const Halves header = cut(bytes, '\0');
  if (!header.found || header.before != inputs) return false;
  for (std::string_view rest = header.after; !rest.empty();) {
    const Halves path = cut(rest, '\0');
    IndexedStatus stored;
    if (path.after.size() < sizeof stored) return false;
    std::memcpy(&stored, path.after.data(), sizeof stored);
    FileStatus status{};
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a NUL follows it
    if (fstatat(etc.fd(), path.before.data(), &status, AT_SYMLINK_NOFOLLOW) < 0) status = {};
    IndexedStatus now = indexed(status);
    if (stored.changed_ns == kAnyChangeTime) now.changed_ns = kAnyChangeTime;
    if (now != stored) return false;
    rest = path.after.substr(sizeof stored);
  }
  return true;
}

}  // namespace redoubt::rootfs
