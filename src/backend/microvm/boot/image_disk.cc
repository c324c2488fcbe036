#include "backend/microvm/boot/image_disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <set>

#include "backend/microvm/boot/boot_cache.h"
#include "backend/microvm/requirements.h"
#include "base/path.h"
#include "base/process.h"
#include "base/report.h"
#include "confine/capabilities.h"
#include "confine/landlock.h"
#include "confine/owner_access.h"

namespace redoubt::backend {
namespace {

constexpr uint64_t kBlock = 4 * kKiB;

struct Extent {
  uint64_t entries = 0;
  uint64_t bytes = 0;
  std::set<ino_t> files;
};

Result<> measure(const Directory& directory, Extent& extent) {
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    const FileStatus status = TRY(directory.status(entry.name)).value_or(FileStatus{});
    ++extent.entries;
    const bool is_first_name = extent.files.insert(status.st_ino).second;
    extent.bytes += (is_first_name ? status.st_size : 0) + (2 * kBlock);
    if (S_ISDIR(status.st_mode)) TRY(measure(TRY(directory.subdirectory(entry.name)), extent));
  }
  return {};
}

// The names in an image are a stranger's, so the program that reads them can write one file only.
Result<> confine_to(const std::string& tree, const std::string& disk, bool has_owners) {
  if (has_owners) TRY(confine::pass_on_file_capabilities());
  std::vector<confine::PathGrant> grants = {
      {tree}, {parent_path(disk), confine::PathAccess::kWriteExisting}};
  for (const char* path : {"/usr", "/lib", "/lib64", "/sbin", "/etc", "/proc"}) {
    if (is_directory(path)) grants.push_back({path});
  }
  TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up privileges"));
  return confine::restrict_paths(TRY(confine::landlock_version()), grants);
}

Result<> make_disk(const std::string& tree, const std::string& disk, bool has_owners) {
  const std::string program = find_program("mke2fs", "/usr/sbin:/sbin:/usr/bin");
  if (program.empty())
    return fail("an image in a microVM needs mke2fs", install_command(Package::kDiskTools));
  say("making a disk of the image, for this and later runs");
  Extent extent;
  TRY(measure(TRY(Directory::open(tree)), extent));
  const FileStatus owner = file_status(tree).value_or(FileStatus{});
  // What is to spare stays a hole.
  const uint64_t size = extent.bytes + (extent.bytes / 8) + (32 * kMiB);
  TRY(check(
      ftruncate(TRY(open_file(disk, O_WRONLY | O_CREAT, 0600)).get(), static_cast<off_t>(size)),
      "cannot size ", disk));
  const ProgramOutput made = TRY(run_for_output(
      {.path = program,
       .arguments = {"mke2fs", "-q", "-t", "ext4", "-b", concat(kBlock), "-m", "0", "-N",
                     concat(extent.entries + 1024), "-O", "^has_journal,^resize_inode", "-E",
                     concat("root_owner=", owner.st_uid, ":", owner.st_gid), "-d", tree, disk},
       .prepare = [&] { return confine_to(tree, disk, has_owners); }},
      kMiB));
  if (made.status == 0) return {};
  return fail("mke2fs could not make a disk of the image",
              "check that the disk has room for a second copy of it");
}

// mke2fs takes one tree, which is needed only for as long as it runs.
Result<> make_disk_of_layers(const ImageRoot& image, const std::string& disk, bool has_owners) {
  const Directory own = TRY(Directory::open(image.directory));
  const Fd turn = TRY(own.open_file("tree.lock", O_WRONLY | O_CREAT, 0600));
  TRY(check(TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX)), "cannot lock ", own.path()));
  const char* name = has_owners ? "owned-tree" : "tree";
  TRY(own.remove(name));
  const std::string tree = TRY(own.make_subdirectory(name)).path();
  Result<> made =
      image.write_tree(tree).and_then([&] { return make_disk(tree, disk, has_owners); });
  TRY(own.remove(name));
  return made;
}

}  // namespace

Result<std::string> image_disk(const ImageRoot& image, bool has_owners) {
  // The name says whose owners it has, which tells pruning the sandboxes that need it.
  const std::string kind = has_owners ? concat("disk-", cut(image.digest, ' ').after) : "disk";
  return TRY(BootCache::open(TRY(Directory::open(image.directory))))
      .obtain(kind, image.digest, [&](const std::string& disk) -> Result<> {
        return TRY(confine::OwnerAccess::open(has_owners)).run([&] {
          return make_disk_of_layers(image, disk, has_owners);
        });
      });
}

}  // namespace redoubt::backend
