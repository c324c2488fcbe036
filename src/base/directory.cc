#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/path.h"

namespace redoubt {
namespace {

long open_beneath(int directory, const std::string& relative, int flags, mode_t mode) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .mode = mode,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return syscall(SYS_openat2, directory, relative.empty() ? "." : relative.c_str(), &how,
                 sizeof how);
}

bool means_absent(int code) {
  return code == ENOENT || code == ENOTDIR || code == ELOOP;
}

bool remove_leaf(int directory, const DirectoryEntry& entry) {
  const char* name = entry.name.c_str();
  return unlinkat(directory, name, entry.type == DT_DIR ? AT_REMOVEDIR : 0) == 0 ||
         errno == ENOENT || (errno == EISDIR && unlinkat(directory, name, AT_REMOVEDIR) == 0);
}

Result<Directory> open_to_empty(const Directory& parent, const std::string& name) {
  auto opened = parent.subdirectory(name);
  if (opened) {
    fchmod(opened->fd(), S_IRWXU);
    return opened;
  }
  ignore_failure(change_mode(parent.fd(), name, S_IRWXU));
  return parent.subdirectory(name);
}

// Empties a directory. Deep subdirectories are moved up into `top` instead of being entered, so
// that depth costs neither stack nor descriptors. Returns how many have been moved.
Result<uint64_t> empty_or_hoist(const Directory& top, const Directory& directory, int depth,
                                uint64_t hoisted) {
  constexpr int kDeepest = 16;
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    if (remove_leaf(directory.fd(), entry)) continue;
    if (errno != ENOTEMPTY) return fail_errno("cannot remove ", directory.path_of(entry.name));
    const Directory child = TRY(open_to_empty(directory, entry.name));
    if (depth < kDeepest) {
      hoisted = TRY(empty_or_hoist(top, child, depth + 1, hoisted));
      TRY(check(unlinkat(directory.fd(), entry.name.c_str(), AT_REMOVEDIR), "cannot remove ",
                child.path()));
    } else {
      while (top.has(concat(".", hoisted))) ++hoisted;
      TRY(directory.move(entry.name, top, concat(".", hoisted++)));
    }
  }
  return hoisted;
}

Result<> empty_tree(const Directory& top) {
  while (TRY(empty_or_hoist(top, top, 0, 0)) > 0) {
  }
  return {};
}

template <typename WriteDraft>
Result<> replace_with_draft(const Directory& directory, const std::string& relative,
                            const WriteDraft& write_draft) {
  const std::string draft = join_path(parent_path(relative), concat(".redoubt-", gettid()));
  TRY(directory.remove(draft));
  Result<> written = write_draft(draft);
  if (written) written = directory.move(draft, directory, relative);
  if (!written) ignore_failure(directory.remove(draft));
  return written;
}

}  // namespace

Result<> change_mode(int directory, const std::string& name, mode_t mode) {
  const Fd entry = TRY(own(open_beneath(directory, name, O_PATH, 0), "cannot open ", name));
  return check(chmod(proc_path(entry.get()).c_str(), mode), "cannot change the mode of ", name);
}

Result<Directory> Directory::open(const std::string& path) {
  return Directory(TRY(redoubt::open_file(path, O_RDONLY | O_DIRECTORY)), path);
}

std::string Directory::path_of(std::string_view relative) const {
  return join_path(path_, relative);
}

Result<Directory::Parent> Directory::parent_of(const std::string& relative) const {
  const std::string name = relative.empty() ? "." : base_name(relative);
  if (name == "..") return fail_with_errno(EXDEV, "cannot open " + path_of(relative));
  const std::string parent = parent_path(relative);
  if (parent.empty()) return Parent{.fd = fd(), .name = name};
  Fd owned = TRY(open_file(parent, O_PATH | O_DIRECTORY));
  const int parent_fd = owned.get();
  return Parent{.owned = std::move(owned), .fd = parent_fd, .name = name};
}

Result<Directory> Directory::subdirectory(const std::string& relative) const {
  return Directory(TRY(open_file(relative, O_RDONLY | O_DIRECTORY)), path_of(relative));
}

Result<Directory> Directory::make_subdirectory(const std::string& relative, mode_t mode) const {
  auto existing = subdirectory(relative);
  if (existing || !existing.error().is_not_found() || relative.empty()) return existing;
  const std::string above = parent_path(relative);
  const Directory made_above = above.empty() ? Directory() : TRY(make_subdirectory(above, mode));
  const Directory& parent = above.empty() ? *this : made_above;
  const std::string name = base_name(relative);
  if (mkdirat(parent.fd(), name.c_str(), mode) < 0 && errno != EEXIST) {
    return fail_errno("cannot create ", path_of(relative));
  }
  return parent.subdirectory(name);
}

Result<std::vector<DirectoryEntry>> Directory::entries() const {
  std::vector<DirectoryEntry> found;
  TRY(check(lseek(fd(), 0, SEEK_SET), "cannot list ", path_));
  alignas(dirent64) std::array<char, 32768> buffer;
  while (const ssize_t length = getdents64(fd(), buffer.data(), buffer.size())) {
    TRY(check(length, "cannot list ", path_));
    for (ssize_t offset = 0; offset < length;) {
      const auto* raw = reinterpret_cast<const dirent64*>(&buffer[offset]);
      offset += raw->d_reclen;
      DirectoryEntry entry{.name = raw->d_name, .type = raw->d_type, .inode = raw->d_ino};
      if (entry.name == "." || entry.name == "..") continue;
      if (entry.type == DT_UNKNOWN) {
        const auto examined = TRY(status(entry.name));
        if (!examined) continue;
        entry.type = IFTODT(examined->st_mode);
      }
      found.push_back(std::move(entry));
    }
  }
  return found;
}

Result<std::optional<FileStatus>> Directory::status(const std::string& relative) const {
  const auto parent = parent_of(relative);
  if (!parent) {
    if (means_absent(parent.error().errno_value)) return std::nullopt;
    return Failure(parent.error());
  }
  FileStatus found{};
  if (fstatat(parent->fd, parent->name.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0) return found;
  if (means_absent(errno)) return std::nullopt;
  return fail_errno("cannot examine ", path_of(relative));
}

bool Directory::has(const std::string& relative) const {
  const auto found = status(relative);
  return found && found->has_value();
}

Result<Fd> Directory::open_file(const std::string& relative, int flags, mode_t mode) const {
  const long opened = open_beneath(fd(), relative, flags, mode);
  if (opened >= 0) return Fd(static_cast<int>(opened));
  const int code = errno;
  return fail_with_errno(code, "cannot open " + path_of(relative));
}

Result<Fd> Directory::open_regular(const std::string& relative) const {
  Fd file = TRY(open_file(relative, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  if (!S_ISREG(TRY(file_status(file.get())).st_mode)) {
    return fail(path_of(relative) + " is not a regular file");
  }
  return file;
}

Result<std::string> Directory::read(const std::string& relative, size_t limit) const {
  const Fd file = TRY(open_regular(relative));
  return located(read_all(file.get(), limit), path_of(relative));
}

Result<std::string> Directory::link_target(const std::string& relative) const {
  const Parent parent = TRY(parent_of(relative));
  return read_link(parent.fd, parent.name);
}

Result<> Directory::create(const std::string& relative, std::string_view bytes, mode_t mode) const {
  const Fd file = TRY(open_file(relative, O_WRONLY | O_CREAT | O_EXCL, mode));
  return located(write_all(file.get(), bytes), path_of(relative));
}

Result<> Directory::replace(const std::string& relative, std::string_view bytes,
                            mode_t mode) const {
  return replace_with_draft(*this, relative,
                            [&](const std::string& draft) { return create(draft, bytes, mode); });
}

Result<> Directory::replace_durably(const std::string& relative, std::string_view bytes,
                                    mode_t mode) const {
  TRY(replace_with_draft(*this, relative, [&](const std::string& draft) -> Result<> {
    const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode));
    TRY(located(write_all(file.get(), bytes), path_of(relative)));
    return check(fsync(file.get()), "cannot write ", path_of(relative), " to the disk");
  }));
  return TRY(subdirectory(parent_path(relative))).flush();
}

Result<> Directory::flush() const {
  // EINVAL: some network and FUSE filesystems cannot sync a directory, and offer nothing better.
  if (fsync(fd()) == 0 || errno == EINVAL) return {};
  return fail_errno("cannot write ", path_, " to the disk");
}

Result<> Directory::make_link(const std::string& relative, const std::string& target) const {
  const Parent parent = TRY(parent_of(relative));
  return check(symlinkat(target.c_str(), parent.fd, parent.name.c_str()), "cannot create the link ",
               path_of(relative));
}

Result<> Directory::move(const std::string& relative, const Directory& to,
                         const std::string& to_relative, unsigned flags) const {
  const Parent source = TRY(parent_of(relative));
  const Parent target = TRY(to.parent_of(to_relative));
  return check(renameat2(source.fd, source.name.c_str(), target.fd, target.name.c_str(), flags),
               "cannot put ", to.path_of(to_relative), " in place");
}

Result<> Directory::remove(const std::string& relative) const {
  const auto parent = parent_of(relative);
  if (!parent)
    return means_absent(parent.error().errno_value) ? Result<>() : Failure(parent.error());
  if (remove_leaf(parent->fd, {.name = parent->name})) return {};
  if (errno != ENOTEMPTY) return fail_errno("cannot remove ", path_of(relative));
  TRY(empty_tree(TRY(open_to_empty(*this, relative))));
  return check(unlinkat(parent->fd, parent->name.c_str(), AT_REMOVEDIR), "cannot remove ",
               path_of(relative));
}

}  // namespace redoubt
