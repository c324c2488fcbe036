#include "workspace/tree_copier.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/path.h"
#include "workspace/overlay_marks.h"
#include "workspace/survey.h"
#include "workspace/version.h"

namespace redoubt::workspace {
namespace {

bool is_wanted(const TreeCopier::Source& source, const std::string& path) {
  return source.wants == nullptr || (*source.wants)(path);
}

}  // namespace

Result<TreeCopier::Source> TreeCopier::Source::open(const std::string& path) {
  Directory directory = TRY(Directory::open(path));
  const FileStatus status = TRY(file_status(directory.fd()));
  return Source{std::move(directory), {status.st_uid, status.st_gid}};
}

Result<> TreeCopier::copy_entries(const Sources& sources, const Directory& to) {
  TRY(settings_.scratch.remove(settings_.scratch_name));
  Result<> copied = copy_level(sources, to, {});
  TRY(settings_.scratch.remove(settings_.scratch_name));
  return copied;
}

Result<> TreeCopier::copy_tree(const Sources& sources, const Directory& parent,
                               const std::string& name) {
  const Source& top = sources.at(0);
  const FileStatus status = TRY(file_status(top.directory.fd()));
  const Directory made = TRY(parent.make_subdirectory(name));
  TRY(copy_attributes(top.directory.fd(), made.fd(), OverlayMarks::kKeep));
  TRY(copy_entries(sources, made));
  return finish(parent, name, {&top, status});
}

Result<> TreeCopier::copy_level(const Sources& sources, const Directory& to, const Place& place) {
  if (place.depth > kMaxTreeDepth) {
    return fail(sources[0].directory.path() + " is too deep to be copied",
                "remove it in the sandbox");
  }
  PathSet names;
  for (const Source& source : sources) {
    for (DirectoryEntry& entry : TRY(source.directory.entries())) {
      if (is_wanted(source, join_path(place.path, entry.name))) names.insert(std::move(entry.name));
    }
  }
  for (const std::string& name : names) TRY(copy_name(sources, to, name, place));
  return {};
}

Result<> TreeCopier::copy_name(const Sources& sources, const Directory& to, const std::string& name,
                               const Place& place) {
  const std::string path = join_path(place.path, name);
  std::vector<Found> found;
  for (const Source& source : sources) {
    const auto status = is_wanted(source, path) ? TRY(source.directory.status(name)) : std::nullopt;
    if (status) found.push_back({&source, *status});
  }
  if (found.empty()) return {};
  const Found& top = found[0];
  if (S_ISDIR(top.status.st_mode)) {
    TRY(copy_directory(found, to, name, {path, place.depth + 1, place.is_covered}));
    return finish(to, name, top);
  }
  if (Entry::from(top.status).exists()) {
    // No server listens on the copy of a socket.
    if (S_ISSOCK(top.status.st_mode)) return {};
  } else if (place.is_covered) {
    return {};
  } else if (found.size() > 1) {
    TRY(mark_as_having_whiteouts(to));
  }
  TRY(copy_leaf(top.source->directory, to, name, top.status));
  return finish(to, name, top);
}

Result<> TreeCopier::copy_directory(const std::vector<Found>& found, const Directory& to,
                                    const std::string& name, Place place) {
  // Only a sandbox's own directory can be closed to its owner, and it is the topmost.
  const int parent = found[0].source->directory.fd();
  const mode_t mode = found[0].status.st_mode & 07777;
  const bool is_closed = (mode & kEnterMode) != kEnterMode;
  if (is_closed) TRY(change_mode(parent, name, mode | kEnterMode));
  auto copied = [&]() -> Result<> {
    Sources inner;
    bool hides_the_rest = false;
    for (const auto& [source, status] : found) {
      if (S_ISDIR(status.st_mode))
        inner.push_back({TRY(source->directory.subdirectory(name)), source->owner, source->wants});
      hides_the_rest = !S_ISDIR(status.st_mode) || is_opaque(inner.back().directory);
      if (hides_the_rest) break;
    }
    const Directory copy = TRY(to.make_subdirectory(name));
    TRY(copy_attributes(inner[0].directory.fd(), copy.fd(), OverlayMarks::kKeep));
    const bool is_split = settings_.is_split && settings_.is_split(place.path);
    if (hides_the_rest) TRY(is_split ? make_transparent(copy) : make_opaque(copy));
    place.is_covered = place.is_covered || hides_the_rest;
    return copy_level(inner, copy, place);
  }();
  if (is_closed) TRY(change_mode(parent, name, mode));
  return copied;
}

// A file with several names gets a spare one, since its first may be out of reach by the time that
// the next comes. Copying it again would let a small layer fill the disk.
Result<> TreeCopier::copy_leaf(const Directory& from, const Directory& to, const std::string& name,
                               const FileStatus& status) const {
  const std::string path = to.path_of(name);
  if (S_ISLNK(status.st_mode)) return to.make_link(name, TRY(from.link_target(name)));
  if (!S_ISREG(status.st_mode))
    return check(mknodat(to.fd(), name.c_str(), status.st_mode & S_IFMT, 0), "cannot make ", path);
  const Directory& scratch = settings_.scratch;
  const std::string spare = concat(settings_.scratch_name, "/", status.st_ino);
  if (status.st_nlink > 1 && scratch.has(spare)) {
    const auto linked =
        check(linkat(scratch.fd(), spare.c_str(), to.fd(), name.c_str(), 0), "cannot make ", path);
    // The spare name has taken the last link that a file can have.
    return linked || linked.error().errno_value != EMLINK ? linked : scratch.move(spare, to, name);
  }
  const Fd source = TRY(open_content(from, name));
  const Fd copy = TRY(to.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(located(copy_file(source.get(), copy.get()), path));
  if (status.st_nlink > 1) {
    TRY(scratch.make_subdirectory(settings_.scratch_name));
    TRY(check(linkat(to.fd(), name.c_str(), scratch.fd(), spare.c_str(), 0), "cannot link ", path));
  }
  // Those of a file that its owner cannot read mean nothing to an overlay.
  if ((status.st_mode & S_IRUSR) == 0) return {};
  return located(copy_attributes(source.get(), copy.get(), OverlayMarks::kKeep), path);
}

Result<> TreeCopier::finish(const Directory& to, const std::string& name, const Found& original) {
  const FileStatus& status = original.status;
  const FileOwner& old_owner = original.source->owner;
  const FileOwner& new_owner = settings_.new_owner;
  const FileOwner owner = {status.st_uid == old_owner.uid ? new_owner.uid : status.st_uid,
                           status.st_gid == old_owner.gid ? new_owner.gid : status.st_gid};
  if (geteuid() == 0 || settings_.has_any_owner) {
    TRY(check(fchownat(to.fd(), name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW),
              "cannot hand over ", to.path_of(name)));
  }
  if (!S_ISLNK(status.st_mode))
    TRY(change_mode(to.fd(), name, status.st_mode & (settings_.has_any_owner ? 07777 : 01777)));
  const std::array<timespec, 2> times = {status.st_atim, status.st_mtim};
  TRY(check(utimensat(to.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
            "cannot set the time of ", to.path_of(name)));
  const FileStatus made = TRY(to.status(name)).value_or(FileStatus{});
  successors_[status.st_ino] = {made.st_ino, nanoseconds(status.st_ctim)};
  return {};
}

}  // namespace redoubt::workspace
