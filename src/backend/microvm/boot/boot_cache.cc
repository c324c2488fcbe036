#include "backend/microvm/boot/boot_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "backend/microvm/boot/initramfs.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/embedded.h"
#include "base/report.h"

EMBEDDED_FILE(guest_program)
EMBEDDED_FILE(relay_program)

namespace redoubt::backend {
namespace {

constexpr const char* kCacheName = "microvm.v1";
constexpr const char* kDraftName = "draft";
// Beside each file, what outline_of gave for it.
constexpr const char* kOutlinePrefix = "outline-";
constexpr int64_t kUnusedNs = int64_t{14} * 24 * 3600 * 1'000'000'000;

std::string stamp_of(const std::string& path) {
  const FileStatus status = file_status(path).value_or(FileStatus{});
  return concat(path, " ", status.st_size, " ", nanoseconds(status.st_ctim), "\n");
}

// The size, and a hash of both ends. A hash of all of a kernel or a disk would slow every start.
std::string outline_of(const Directory& cache, const std::string& name) {
  constexpr off_t kEnd = 4 * kKiB;
  const auto file = cache.open_regular(name);
  if (!file) return "unreadable";
  const off_t size = file_status(file->get()).value_or(FileStatus{}).st_size;
  std::string ends(2 * kEnd, '\0');
  if (pread(file->get(), ends.data(), kEnd, 0) < 0 ||
      pread(file->get(), &ends[kEnd], kEnd, std::max<off_t>(size - kEnd, 0)) < 0) {
    return "unreadable";
  }
  return concat(size, " ", sha256_hex(ends), "\n");
}

bool matches_its_outline(const Directory& cache, const std::string& name) {
  return cache.read(kOutlinePrefix + name) == outline_of(cache, name);
}

// Earlier releases kept no outlines. Their files are made anew, and are not called damaged.
bool is_damaged_in_cache(const Directory& cache, const std::string& name) {
  return cache.has(name) && cache.has(kOutlinePrefix + name) && !matches_its_outline(cache, name);
}

}  // namespace

Result<BootCache> BootCache::open(const Directory& state) {
  BootCache cache;
  cache.directory_ = TRY(state.make_subdirectory(kCacheName));
  return cache;
}

std::vector<Error> BootCache::find_damage(const Directory& state) {
  const auto cache = state.subdirectory(kCacheName);
  std::vector<Error> damage;
  for (const DirectoryEntry& entry :
       cache.and_then(&Directory::entries).value_or(std::vector<DirectoryEntry>())) {
    if (is_damaged_in_cache(*cache, entry.name)) {
      damage.push_back({.message = cache->path_of(entry.name) + " is damaged",
                        .fix = "remove it, or start a microVM, which makes it anew"});
    }
  }
  return damage;
}

Result<std::string> BootCache::obtain(std::string_view kind, std::string_view key,
                                      const Maker& make) const {
  const std::string name = concat(kind, "-", sha256_hex(key).substr(0, 32));
  std::string path = directory_.path_of(name);
  // The time of the last use is what keeps a file.
  for (const std::string& file : {name, kOutlinePrefix + name})
    utimensat(directory_.fd(), file.c_str(), nullptr, 0);
  if (matches_its_outline(directory_, name)) return path;
  const Directory lock = TRY(directory_.subdirectory(""));
  TRY(check(TEMP_FAILURE_RETRY(flock(lock.fd(), LOCK_EX)), "cannot lock ", lock.path()));
  if (matches_its_outline(directory_, name)) return path;
  if (is_damaged_in_cache(directory_, name)) say(path + " was damaged, so it is made anew");
  remove_unused();
  TRY(directory_.remove(kDraftName));
  const auto made = make(directory_.path_of(kDraftName)).and_then([&]() -> Result<> {
    const Fd draft = TRY(directory_.open_regular(kDraftName));
    // Root's microVMs run under another id. The directory keeps everybody else out.
    TRY(check(fchmod(draft.get(), 0555), "cannot set the mode of ", path));
    TRY(check(fsync(draft.get()), "cannot write ", path));
    TRY(directory_.move(kDraftName, directory_, name));
    return directory_.replace_durably(kOutlinePrefix + name, outline_of(directory_, name));
  });
  if (made) return path;
  ignore_failure(directory_.remove(kDraftName));
  return Failure(made.error());
}

Result<std::string> BootCache::obtain_bytes(
    std::string_view kind, std::string_view key,
    const std::function<Result<std::string>()>& make) const {
  return obtain(kind, key, [&](const std::string& /*path*/) -> Result<> {
    return directory_.create(kDraftName, TRY(make()));
  });
}

void BootCache::remove_unused() const {
  for (const DirectoryEntry& entry : directory_.entries().value_or(std::vector<DirectoryEntry>())) {
    const auto status = directory_.status(entry.name).value_or(std::nullopt);
    if (status && wall_clock_ns() - nanoseconds(status->st_mtim) > kUnusedNs)
      ignore_failure(directory_.remove(entry.name));
  }
}

Result<std::string> BootCache::kernel(const Kernel& kernel) const {
  return obtain_bytes("kernel", stamp_of(kernel.path), [&] { return read_bootable(kernel); });
}

Result<std::string> BootCache::initramfs(const Kernel& kernel, bool for_disk) const {
  return obtain_bytes(for_disk ? "disk-initramfs" : "initramfs",
                      stamp_of(kernel.path) + stamp_of(kernel.modules) + stamp_of("/proc/self/exe"),
                      [&] { return make_initramfs(kernel, guest_program(), for_disk); });
}

Result<std::string> BootCache::relay_program() const {
  return obtain_bytes("relay", stamp_of("/proc/self/exe"),
                      [] { return std::string(::relay_program()); });
}

}  // namespace redoubt::backend
