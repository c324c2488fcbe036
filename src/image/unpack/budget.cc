#include "image/unpack/budget.h"

#include <sys/statvfs.h>

#include "base/units.h"

namespace redoubt::image {
namespace {

constexpr uint64_t kLookEvery = 4 * kMiB;
constexpr uint64_t kBytesLeftFree = 64 * kMiB;
constexpr uint64_t kInodesLeftFree = 2048;

}  // namespace

Result<> UnpackBudget::allows(uint64_t bytes) const {
  if (bytes <= most_ - spent_) return {};
  return fail("it takes more than " + format_bytes(most_), "raise the limit with --max-size");
}

Result<> UnpackBudget::spend(uint64_t bytes) {
  TRY(allows(bytes));
  spent_ += bytes;
  if (spent_ < next_look_) return {};
  next_look_ = spent_ + kLookEvery;
  return require_room(0);
}

Result<> UnpackBudget::spend_copy(const FileStatus& file) {
  TRY(spend(file.st_size));
  const uint64_t on_disk = file.st_blocks * S_BLKSIZE;
  return on_disk < kLookEvery ? Result<>() : require_room(on_disk);
}

Result<> UnpackBudget::require_room(uint64_t bytes) const {
  struct statvfs usage{};
  if (fstatvfs(disk_.fd(), &usage) < 0) return {};
  // Some filesystems report no totals.
  if ((usage.f_blocks != 0 && usage.f_bavail * usage.f_frsize < kBytesLeftFree + bytes) ||
      (usage.f_files != 0 && usage.f_favail < kInodesLeftFree)) {
    return fail("the disk that holds redoubt's state is nearly full",
                "free some space, as with redoubt image remove, or set REDOUBT_HOME");
  }
  return {};
}

}  // namespace redoubt::image
