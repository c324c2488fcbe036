#include "supervisor/watchdog.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/units.h"
#include "store/stored_sandbox.h"
#include "workspace/layer_store.h"
#include "workspace/survey.h"

namespace redoubt::supervisor {
namespace {

constexpr int64_t kPeriodMs = 100;
constexpr int64_t kRecountMs = 2000;
constexpr int kMostLooksOver = 5;
constexpr uint64_t kFreeSpaceFloor = 256 * kMiB;

// Those of the layers over a separate git directory, an image and a build step's mount, and the
// workdir of a home or a scratch workspace that is an overlay.
bool is_inner_store(std::string_view name) {
  return name == "git" || name == store::StoredSandbox::kSystemName || name.starts_with("bound-") ||
         name.ends_with("-work");
}

uint64_t free_space(const Directory& directory) {
  struct statvfs usage{};
  return fstatvfs(directory.fd(), &usage) == 0 ? usage.f_bavail * usage.f_frsize : 0;
}

uint64_t excess(uint64_t amount, uint64_t over) {
  return amount > over ? amount - over : 0;
}

struct Usage {
  uint64_t bytes = 0;
  bool is_complete = true;
  std::set<ino_t> linked;
  static void fields(auto& self, auto& visit) { visit(self.bytes, self.is_complete); }

  // `is_store` where redoubt keeps an overlay's directories, and so has chosen every name.
  void add_tree(const Directory& directory, int depth = 0, bool is_store = true) {
    for (const DirectoryEntry& entry :
         directory.entries().value_or(std::vector<DirectoryEntry>())) {
      // The overlay's workdir, which the kernel makes unreadable.
      if (is_store && entry.name == workspace::kWorkName) continue;
      const auto status = directory.status(entry.name);
      is_complete = is_complete && status.has_value();
      if (!status || !*status) continue;
      const FileStatus& found = **status;
      if (found.st_nlink == 1 || linked.insert(found.st_ino).second) bytes += found.st_blocks * 512;
      if (!S_ISDIR(found.st_mode)) continue;
      const auto inner = directory.subdirectory(entry.name);
      if (inner && depth < workspace::kMaxTreeDepth) {
        add_tree(*inner, depth + 1, depth == 0 && is_inner_store(entry.name));
      } else if (inner || !inner.error().is_not_found()) {
        is_complete = false;
      }
    }
  }
};

Usage count_usage(const backend::Backend& backend, const Directory& store) {
  const auto count = [&]() -> Result<Usage> {
    Usage usage{.bytes = backend.disk_in_deleted_files()};
    usage.add_tree(store);
    return usage;
  };
  return backend.owner_access().run(count).value_or(Usage{.is_complete = false});
}

}  // namespace

Watchdog::Watchdog(EventLoop& loop, const backend::Backend& backend, const policy::Limits& limits,
                   const Directory& store, backend::JobHost* jobs, Alarm alarm)
    : loop_(loop),
      backend_(backend),
      limits_(limits),
      store_(store),
      jobs_(jobs),
      alarm_(std::move(alarm)),
      free_at_start_(free_space(store)),
      free_when_counted_(free_at_start_) {
  if (limits.disk_bytes) used_at_start_ = count_usage(backend, store).bytes;
  loop_.after(kPeriodMs, [this] { look(); });
}

void Watchdog::look() {
  auto within = check_memory();
  if (within) within = check_disk();
  if (within) {
    loop_.after(kPeriodMs, [this] { look(); });
  } else {
    alarm_(within.error());
  }
}

Result<> Watchdog::check_memory() {
  if (!limits_.memory_bytes || backend_.limit_mechanisms().memory != "watchdog") return {};
  const uint64_t limit = *limits_.memory_bytes;
  looks_over_memory_ = backend_.memory_in_use(limit) <= limit ? 0 : looks_over_memory_ + 1;
  if (looks_over_memory_ == 0) return {};
  if (jobs_ != nullptr && looks_over_memory_ <= kMostLooksOver && jobs_->kill_largest_process())
    return {};
  return fail("it took more than its " + format_bytes(limit) + " of memory", "raise --memory");
}

Result<> Watchdog::check_disk() {
  const uint64_t free = free_space(store_);
  if (free < std::min(kFreeSpaceFloor, free_at_start_ / 2)) {
    return fail(concat("only ", format_bytes(free), " is left on the disk that holds it"),
                "free some space, as with redoubt prune, or set REDOUBT_HOME to a larger disk");
  }
  if (!limits_.disk_bytes) return {};
  // Counting a large tree is slow, so the disk's free space tells when it is worth it.
  const uint64_t limit = *limits_.disk_bytes;
  const int64_t now = steady_clock_ms();
  if (added_when_counted_ + excess(free_when_counted_, free) <= limit && now < next_count_ms_)
    return {};
  const Usage usage = count_usage(backend_, store_);
  added_when_counted_ = excess(usage.bytes, used_at_start_);
  // What the sandbox has closed to us is taken to be all that the disk has lost.
  if (!usage.is_complete)
    added_when_counted_ = std::max(added_when_counted_, excess(free_at_start_, free));
  free_when_counted_ = free;
  next_count_ms_ = now + std::max(kRecountMs, 20 * (steady_clock_ms() - now));
  if (added_when_counted_ <= limit) return {};
  return fail("it wrote more than its " + format_bytes(limit) + " of disk", "raise --disk");
}

}  // namespace redoubt::supervisor
