#include "backend/container/renames.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "backend/container/process_table.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

Fd open_inside(const Directory& root, const std::string& path, uint64_t flags) {
  open_how how{.flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, root.fd(), path.c_str(), &how, sizeof how)));
}

// A path argument as the sandbox's own path, with no link before its last part. Empty where it
// leads nowhere.
std::string resolve(const WatchedCall& call, const Directory& root, std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  for (const std::string_view descriptors : {"/proc/self/fd/", "/dev/fd/"}) {
    if (!path.starts_with(descriptors)) continue;
    const Halves rest = cut(std::string_view(path).substr(descriptors.size()), '/');
    path = join_path(process_link(call.thread, concat("fd/", rest.before)), rest.after);
  }
  const Fd parent = open_inside(root, parent_path(path), O_PATH | O_DIRECTORY);
  const auto real = parent ? read_link(AT_FDCWD, proc_path(parent.get())).value_or("") : "";
  const std::string name = base_name(path);
  return real.empty() || name == "." || name == ".." ? "" : join_path(real, name);
}

bool is_directory_inside(const Directory& root, const std::string& path) {
  return static_cast<bool>(open_inside(root, path, O_PATH | O_DIRECTORY | O_NOFOLLOW));
}

bool exists_inside(const Directory& root, const std::string& path) {
  return static_cast<bool>(open_inside(root, path, O_PATH | O_NOFOLLOW));
}

bool comes_from_below(const Mount& layered, const std::string& relative) {
  const auto upper = Directory::open(layered.upper);
  const auto has_it = [&](const std::string& layer) {
    const auto lower = Directory::open(absolute_path(layered.source, layer));
    return lower && lower->subdirectory(relative);
  };
  if (!upper || std::ranges::none_of(layered.lower_layers(), has_it)) return false;
  // An opaque directory in the upper layer hides the lower layers for all that is beneath it.
  for (std::string path = relative; !path.empty(); path = parent_path(path)) {
    char opaque = 0;
    const auto above = upper->subdirectory(path);
    if (above && fgetxattr(above->fd(), "user.overlay.opaque", &opaque, 1) == 1 && opaque == 'y') {
      return false;
    }
  }
  return true;
}

std::string renamed_path(const WatchedCall& call, size_t which) {
  const auto& arguments = call.arguments;
  const bool takes_directories = call.number == SYS_renameat || call.number == SYS_renameat2;
  return takes_directories ? call.path_at(arguments[2 * which], arguments[(2 * which) + 1])
                           : call.path_at(AT_FDCWD, arguments[which]);
}

uint64_t rename_flags(const WatchedCall& call) {
  return call.number == SYS_renameat2 ? call.arguments[4] : 0;
}

}  // namespace

bool renames_a_file(const WatchedCall& call, const Directory& root) {
  const std::string path = renamed_path(call, 0);
  return (rename_flags(call) & RENAME_EXCHANGE) == 0 && exists_inside(root, path) &&
         !is_directory_inside(root, path);
}

Strings directories_to_copy_up(const WatchedCall& call, const Directory& root,
                               const std::vector<Mount>& mounts) {
  const uint64_t flags = rename_flags(call);
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  // A copy-up replaces the directory under processes that have it open, so skip it for a rename
  // that will fail before it reaches overlayfs.
  const std::string from = resolve(call, root, renamed_path(call, 0));
  const std::string to = resolve(call, root, renamed_path(call, 1));
  const bool is_blocked = !exchanges && exists_inside(root, to) &&
                          ((flags & RENAME_NOREPLACE) != 0 || !is_directory_inside(root, to));
  if (is_within(to, from) || is_within(from, to) || is_blocked) {
    return {};
  }
  Strings directories;
  for (const Mount& mount : mounts) {
    if (mount.kind != Mount::Kind::kLayered || !is_within(parent_path(from), mount.target) ||
        !is_within(parent_path(to), mount.target)) {
      continue;
    }
    for (const std::string& moved : exchanges ? Strings{from, to} : Strings{from}) {
      if (is_directory_inside(root, moved) &&
          comes_from_below(mount, relative_path(moved, mount.target))) {
        directories.push_back(moved);
      }
    }
  }
  return directories;
}

}  // namespace redoubt::backend
