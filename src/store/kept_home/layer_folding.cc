#include "store/kept_home/layer_folding.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "policy/never_kept.h"
#include "store/kept_home/file_placing.h"
#include "store/kept_home/home_listing.h"
#include "workspace/overlay_marks.h"

namespace redoubt::store {
namespace {

constexpr size_t kLongestCachePath = 1024;
constexpr ptrdiff_t kDeepestCachePath = 64;

// With ".." only at its start, no other link can change where it leads.
bool stays_within(const std::string& cache, const std::string& path, std::string_view target) {
  std::string directory = parent_path(path);
  for (; target.starts_with("../") && !directory.empty(); target.remove_prefix(3))
    directory = parent_path(directory);
  return is_within(directory, cache) && !target.starts_with('/') &&
         !contains(split(target, '/'), "..");
}

class LayerFolder {
 public:
  LayerFolder(Folding& folding, const std::string& top) : folding_(folding), top_(top) {}

  // `from` and `to` are the directories that contain the path's last name.
  Result<> fold(const Directory& from, const Directory& to, const std::string& path) {
    const std::string name = base_name(path);
    const auto status = TRY(from.status(name));
    if (!status || (folding_.is_from_sandbox && policy::is_never_cached(path))) return {};
    const workspace::Entry entry = workspace::Entry::from(*status);
    const bool fits =
        path.size() <= kLongestCachePath && std::ranges::count(path, '/') < kDeepestCachePath;
    if (!entry.exists()) return erase(to, path);
    if (fits && entry.is_directory()) return fold_directory(from, to, path);
    if (fits && entry.is_file()) return fold_file(from, to, path, *status);
    if (fits && entry.is_link()) return fold_link(from, to, path);
    if (!fits) ++folding_.left_out;
    return {};
  }

  Result<> fold_entries(const Directory& from, const Directory& to, const std::string& path) {
    for (const DirectoryEntry& entry : TRY(from.entries()))
      TRY(fold(from, to, join_path(path, entry.name)));
    return {};
  }

  Result<> erase(const Directory& to, const std::string& path) const {
    TRY(to.remove(base_name(path)));
    const bool needs_mark = folding_.below != nullptr && folding_.below->has(path);
    return needs_mark ? workspace::make_whiteout(to, base_name(path)) : Result<>();
  }

  // Where it takes the place of a whiteout or a file, nothing may show through it.
  Result<Directory> enter(const Directory& to, const std::string& name, bool is_new) const {
    const auto present = TRY(to.status(name));
    const bool is_cleared = is_new || (present && !S_ISDIR(present->st_mode));
    if (is_cleared) TRY(to.remove(name));
    Directory inner = TRY(to.make_subdirectory(name));
    if (is_cleared || !present) workspace::adopt(to, name);
    if (is_cleared && folding_.below != nullptr) TRY(workspace::make_opaque(inner));
    return inner;
  }

 private:
  Result<> fold_directory(const Directory& from, const Directory& to, const std::string& path) {
    const std::string name = base_name(path);
    const Directory source = TRY(open_despite_mode(from, name));
    // uv keeps whole environments among its packages, and those have start-up files.
    if (folding_.is_from_sandbox && source.has("pyvenv.cfg")) return {};
    // overlayfs may mark any new directory opaque, and a parallel run may have made the same one.
    const bool is_new = !folding_.is_from_sandbox && workspace::is_opaque(source);
    const Directory target = TRY(enter(to, name, is_new));
    // So that folding again, after an interruption, does not clear what has been moved.
    if (is_new && folding_.way == Folding::Way::kMove) TRY(workspace::make_transparent(source));
    return fold_entries(source, target, path);
  }

  Result<> fold_link(const Directory& from, const Directory& to, const std::string& path) {
    const std::string name = base_name(path);
    const std::string target = TRY(from.link_target(name));
    if (folding_.is_from_sandbox && !stays_within(top_, path, target)) {
      ++folding_.left_out;
      return {};
    }
    TRY(to.remove(name));
    TRY(to.make_link(name, target));
    workspace::adopt(to, name);
    return {};
  }

  // Not one that has another name by which the sandbox could edit it, or an overlay's attributes.
  static bool make_movable(const Directory& from, const std::string& name, const FileStatus& status,
                           mode_t mode) {
    const auto file = from.open_regular(name);
    return status.st_nlink == 1 && file && flistxattr(file->get(), nullptr, 0) <= 0 &&
           ((status.st_uid == geteuid() && status.st_gid == getegid()) ||
            fchown(file->get(), geteuid(), getegid()) == 0) &&
           fchmod(file->get(), mode) == 0;
  }

  Result<> fold_file(const Directory& from, const Directory& to, const std::string& path,
                     const FileStatus& status) {
    const std::string name = base_name(path);
    const workspace::Entry entry = workspace::Entry::from(status);
    const auto present = TRY(to.status(name));
    if (folding_.is_from_sandbox && is_stored(entry, present, path)) return {};
    const uint64_t bytes = std::max<uint64_t>(status.st_blocks * S_BLKSIZE, entry.size);
    if (bytes > folding_.most_bytes - folding_.bytes) {
      ++folding_.left_out;
      return {};
    }
    folding_.bytes += bytes;
    if (present && S_ISDIR(present->st_mode)) TRY(to.remove(name));
    const mode_t mode = (entry.mode & 0755) | S_IRUSR;
    if (folding_.way == Folding::Way::kLink) return place_link(from, name, to, name);
    if (folding_.way == Folding::Way::kMove &&
        (!folding_.is_from_sandbox || make_movable(from, name, status, mode)))
      return from.move(name, to, name);
    return place_copy(from, name, to, name, {mode, entry.modified_ns});
  }

  bool is_stored(const workspace::Entry& entry, const std::optional<FileStatus>& present,
                 const std::string& path) const {
    if (present) return same_stamp(entry, workspace::Entry::from(*present));
    // An overlay has only what was written; a copy has all that the layer below had.
    return folding_.way == Folding::Way::kCopy && folding_.below != nullptr &&
           same_stamp(entry,
                      workspace::examine(*folding_.below, path).value_or(workspace::Entry()));
  }

  Folding& folding_;
  const std::string& top_;
};

Result<Directory> enter_parents(const LayerFolder& folder, const Directory& top,
                                const std::string& path) {
  Directory directory = TRY(top.subdirectory(""));
  for (const std::string& name : split(parent_path(path), '/'))
    directory = TRY(folder.enter(directory, name, false));
  return directory;
}

}  // namespace

Result<> fold_path(const Directory& from, const Directory& to, const std::string& path,
                   Folding& folding) {
  LayerFolder folder(folding, path);
  if (path.empty()) return folder.fold_entries(from, to, path);
  if (!from.has(path)) return {};
  return folder.fold(TRY(from.subdirectory(parent_path(path))),
                     TRY(enter_parents(folder, to, path)), path);
}

Result<> erase_path(const Directory& to, const std::string& path, const Folding& folding) {
  Folding own = folding;
  const LayerFolder folder(own, path);
  return folder.erase(TRY(enter_parents(folder, to, path)), path);
}

bool hides_path(const Directory& layer, const std::string& path) {
  for (std::string at = path; !at.empty(); at = parent_path(at)) {
    if (!layer.has(at)) continue;
    const auto directory = layer.subdirectory(at);
    if (!directory || workspace::is_opaque(*directory)) return true;
  }
  return false;
}

}  // namespace redoubt::store
