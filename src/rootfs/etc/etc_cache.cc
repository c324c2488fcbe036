// etc.v1/ID/files is a copy, and etc.v1/ID/index says what it was made from. The link
// etc.v1/current names the latest. Each user of a copy has a shared flock on ID, and whoever makes
// or removes one has an exclusive flock on etc.v1.

#include "rootfs/etc/etc_cache.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/report.h"
#include "base/version.h"
#include "rootfs/etc/etc_copy.h"
#include "rootfs/etc/package_databases.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kEtcCacheName = "etc.v1";
constexpr const char* kCurrentName = "current";
constexpr const char* kIndexName = "index";
constexpr const char* kFilesName = "files";

Result<> take_flock(const Directory& directory, int operation) {
  return check(TEMP_FAILURE_RETRY(flock(directory.fd(), operation)), "cannot lock ",
               directory.path());
}

// The files are not fsynced, so the boot id is an input: a copy is not trusted after a reboot.
std::string inputs_of_copy(const Strings& listed) {
  return concat(kVersion, "\n", read_file("/proc/sys/kernel/random/boot_id").value_or(""),
                package_databases_stamp(), join(listed, "\n"));
}

Result<Directory> open_current(const Directory& cache, const Directory& etc,
                               const std::string& inputs) {
  Directory copy = TRY(cache.subdirectory(TRY(cache.link_target(kCurrentName))));
  TRY(take_flock(copy, LOCK_SH));
  if (!EtcIndex::is_current(TRY(copy.read(kIndexName)), inputs, etc) || !copy.has(kFilesName))
    return fail("the copy of /etc is out of date");
  return copy;
}

// The index goes first, so that a start which has just opened the copy takes it for out of date.
Result<> remove_unused_copies(const Directory& cache) {
  TRY(cache.remove(kCurrentName));
  for (const DirectoryEntry& entry : TRY(cache.entries())) {
    const auto copy = cache.subdirectory(entry.name);
    if (!copy || !take_flock(*copy, LOCK_EX | LOCK_NB)) continue;
    TRY(copy->remove(kIndexName));
    TRY(cache.remove(entry.name));
  }
  return {};
}

Result<Directory> make_copy(const Directory& cache, const Directory& etc, const Strings& listed) {
  EtcIndex index(inputs_of_copy(listed));
  std::vector<Error> failures;
  const PackagedPaths packaged = read_package_databases(failures);
  for (const Error& failure : failures) {
    say({.message = "sandboxes will lack some packages' files in /etc: " + failure.message,
         .fix = "repair the package database, and then remove " + cache.path_of(kCurrentName)});
  }
  const std::string name = to_hex(random_bytes(6));
  Directory copy = TRY(cache.make_subdirectory(name));
  TRY(take_flock(copy, LOCK_SH));
  const Directory files = TRY(copy.make_subdirectory(kFilesName));
  TRY(check(fchmod(files.fd(), 0755), "cannot set a mode"));
  TRY(copy_etc(etc, listed, packaged, files, index));
  TRY(copy.create(kIndexName, index.bytes()));
  TRY(cache.make_link(kCurrentName, name));
  return copy;
}

Result<Directory> renew_copy(const Directory& cache, const Directory& etc, const Strings& listed) {
  TRY(take_flock(cache, LOCK_EX));
  // Another start may have made it while this one waited.
  if (auto current = open_current(cache, etc, inputs_of_copy(listed))) return current;
  TRY(remove_unused_copies(cache));
  auto made = make_copy(cache, etc, listed);
  if (!made) ignore_failure(remove_unused_copies(cache));
  return made;
}

}  // namespace

Result<CachedEtc> open_cached_etc(const Directory& state, const Directory& etc,
                                  const Strings& listed) {
  const Directory cache = TRY(state.make_subdirectory(kEtcCacheName));
  auto current = open_current(cache, etc, inputs_of_copy(listed));
  const Directory copy = current ? std::move(*current) : TRY(renew_copy(cache, etc, listed));
  return CachedEtc{.path = copy.path_of(kFilesName), .lock = TRY(duplicate(copy.fd()))};
}

}  // namespace redoubt::rootfs
