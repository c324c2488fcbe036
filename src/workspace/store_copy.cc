#include "workspace/store_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/clock.h"
#include "base/path.h"
#include "workspace/copy.h"
#include "workspace/layer_store.h"
#include "workspace/overlay_marks.h"
#include "workspace/survey.h"

namespace redoubt::workspace {
namespace {

// Has a name for each copied file that has several, since its first may be out of reach by the time
// that the next comes. Copying it again would let a small layer fill the disk.
constexpr const char* kLinksName = "links.draft";

class StoreCopier {
 public:
  StoreCopier(const Directory& top, const StoreCopy& how) : top_(top), how_(how) {}

  // `is_ours` down to where the trees that a sandbox writes begin.
  Result<> copy_entries(const Directory& from, const Directory& to, int depth, bool is_ours) {
    if (depth > kMaxTreeDepth)
      return fail(from.path() + " is too deep to be copied", "remove it in the sandbox");
    for (const DirectoryEntry& entry : TRY(from.entries())) {
      const std::string& name = entry.name;
      if (depth == 0 && contains(how_.left_out, name)) continue;
      if (is_ours && (name == kWorkName || name == kScratchSpaceName || name.starts_with("undo")))
        continue;
      const auto status = TRY(from.status(name));
      if (!status || S_ISSOCK(status->st_mode)) continue;
      TRY(S_ISDIR(status->st_mode) ? copy_directory(from, to, name, *status, depth)
                                   : copy_leaf(from, to, name, *status));
      TRY(finish(to, name, *status));
      const FileStatus made = TRY(to.status(name)).value_or(FileStatus{});
      successors_[status->st_ino] = {made.st_ino, nanoseconds(status->st_ctim)};
    }
    // Before the listing is dated, since this touches the files.
    if (is_ours) TRY(top_.remove(kLinksName));
    if (!is_ours || !from.has(kCopyListingName)) return {};
    const Listing listing = TRY(Listing::open(from, kCopyListingName));
    TRY(to.replace(kCopyListingName, listing.for_copy(successors_, wall_clock_ns())));
    wait_for_file_clock(wall_clock_ns());
    return {};
  }

 private:
  Result<> copy_directory(const Directory& from, const Directory& to, const std::string& name,
                          const FileStatus& status, int depth) {
    const mode_t mode = status.st_mode & 07777;
    const bool is_closed = (mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR);
    if (is_closed) TRY(change_mode(from.fd(), name, mode | S_IRUSR | S_IXUSR));
    auto copied = [&]() -> Result<> {
      const Directory source = TRY(from.subdirectory(name));
      const Directory copy = TRY(to.make_subdirectory(name));
      TRY(copy_attributes(source.fd(), copy.fd(), OverlayMarks::kKeep));
      return copy_entries(source, copy, depth + 1, depth == 0 && contains(how_.inner_stores, name));
    }();
    if (is_closed) TRY(change_mode(from.fd(), name, mode));
    return copied;
  }

  Result<> copy_leaf(const Directory& from, const Directory& to, const std::string& name,
                     const FileStatus& status) {
    const std::string path = to.path_of(name);
    if (S_ISLNK(status.st_mode)) return to.make_link(name, TRY(from.link_target(name)));
    if (!S_ISREG(status.st_mode))
      return check(mknodat(to.fd(), name.c_str(), status.st_mode & S_IFMT, 0), "cannot make ",
                   path);
    const std::string spare = concat(kLinksName, "/", status.st_ino);
    if (status.st_nlink > 1 && top_.has(spare)) {
      const auto linked =
          check(linkat(top_.fd(), spare.c_str(), to.fd(), name.c_str(), 0), "cannot make ", path);
      // The spare name has taken the last link that a file can have.
      return linked || linked.error().errno_value != EMLINK ? linked : top_.move(spare, to, name);
    }
    const Fd source = TRY(open_content(from, name));
    const Fd copy = TRY(to.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(located(copy_file(source.get(), copy.get()), path));
    if (status.st_nlink > 1) {
      TRY(top_.make_subdirectory(kLinksName));
      TRY(check(linkat(to.fd(), name.c_str(), top_.fd(), spare.c_str(), 0), "cannot link ", path));
    }
    // Those of a file that its owner cannot read mean nothing to an overlay.
    if ((status.st_mode & S_IRUSR) == 0) return {};
    return located(copy_attributes(source.get(), copy.get(), OverlayMarks::kKeep), path);
  }

  Result<> finish(const Directory& to, const std::string& name, const FileStatus& status) const {
    if (how_.old_owner != how_.new_owner || geteuid() == 0) {
      const bool is_owners = status.st_uid == how_.old_owner;
      TRY(check(fchownat(to.fd(), name.c_str(), is_owners ? how_.new_owner : status.st_uid,
                         is_owners ? how_.new_group : status.st_gid, AT_SYMLINK_NOFOLLOW),
                "cannot hand over ", to.path_of(name)));
    }
    if (!S_ISLNK(status.st_mode)) TRY(change_mode(to.fd(), name, status.st_mode & 01777));
    const std::array<timespec, 2> times = {status.st_atim, status.st_mtim};
    return check(utimensat(to.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
                 "cannot set the time of ", to.path_of(name));
  }

  const Directory& top_;
  const StoreCopy& how_;
  Listing::Successors successors_;
};

}  // namespace

Result<> copy_store(const Directory& from, const Directory& to, const StoreCopy& how) {
  return StoreCopier(to, how).copy_entries(from, to, 0, true);
}

}  // namespace redoubt::workspace
