// The requests of a FileServer that change its tree.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "backend/microvm/relay/file_server.h"

namespace redoubt::backend {
namespace {

constexpr mode_t kPermissions = 07777;

timespec new_time(bool is_set, bool is_now, uint64_t seconds, uint32_t nanoseconds) {
  if (!is_set || is_now) return {.tv_sec = 0, .tv_nsec = is_set ? UTIME_NOW : UTIME_OMIT};
  return {.tv_sec = static_cast<time_t>(seconds), .tv_nsec = nanoseconds};
}

}  // namespace

// overlayfs creates its temporary files in the work directory with mode 0, relying on
// CAP_DAC_OVERRIDE, which the relay lacks.
mode_t FileServer::permissions(const FileRequest& request, mode_t mode) const {
  const bool is_draft = is_layer() && (mode & kPermissions) == 0 &&
                        nodes_.path_of(request.node()).value_or("").starts_with("work");
  return is_draft ? S_IRWXU : mode & kPermissions;
}

// The path /proc/self/fd/N leads to that very file, even where the file is a symbolic link.
FileServer::Reply FileServer::set_attributes(FileRequest& request) {
  const auto wanted = TRY(request.take<fuse_setattr_in>());
  const auto has = [&](uint32_t field) { return (wanted.valid & field) != 0; };
  const Fd file = TRY(locate(request.node()));
  const std::string path = proc_path(file.get());
  if (has(FATTR_SIZE)) {
    const Fd written = TRY(has(FATTR_FH) ? file_for(request.node(), wanted.fh, S_IFREG)
                                         : reopen(request.node(), S_IFREG, O_WRONLY));
    TRY(check(ftruncate(written.get(), static_cast<off_t>(wanted.size)), "truncate"));
  }
  if (has(FATTR_UID | FATTR_GID)) {
    TRY(set_owner(file, has(FATTR_UID) ? wanted.uid : ~0U, has(FATTR_GID) ? wanted.gid : ~0U));
  }
  if (has(FATTR_MODE)) TRY(check(chmod(path.c_str(), permissions(request, wanted.mode)), "chmod"));
  if (has(FATTR_ATIME | FATTR_MTIME)) {
    const std::array times = {
        new_time(has(FATTR_ATIME), has(FATTR_ATIME_NOW), wanted.atime, wanted.atimensec),
        new_time(has(FATTR_MTIME), has(FATTR_MTIME_NOW), wanted.mtime, wanted.mtimensec)};
    TRY(check(utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "utime"));
  }
  return get_attributes(request);
}

FileServer::Reply FileServer::create(FileRequest& request) {
  const auto how = TRY(request.take<fuse_create_in>());
  const Entry entry = TRY(take_entry(request.node(), request));
  const int flags = static_cast<int>(how.flags & O_ACCMODE) | O_CREAT | O_EXCL | O_CLOEXEC;
  auto file =
      own(openat(entry.directory.get(), entry.name(), flags, permissions(request, how.mode)));
  // The host has created the name since the guest's lookup. ESTALE makes the guest look it up
  // again, and then open it.
  if (!file && file.error().errno_value == EEXIST && (how.flags & O_EXCL) == 0)
    file.error().errno_value = ESTALE;
  if (!file) return Failure(file.error());
  TRY(give_to_creator(entry, request));
  const fuse_entry_out made = TRY(enter(entry.directory.get(), entry.place));
  return packed(made) + packed(keep_open(made.nodeid, std::move(*file), FOPEN_KEEP_CACHE));
}

FileServer::Reply FileServer::make_node(FileRequest& request) {
  mode_t mode = TRY(request.take<fuse_mknod_in>()).mode & (S_IFMT | kPermissions);
  if (S_ISREG(mode)) mode = S_IFREG | permissions(request, mode);
  const Entry entry = TRY(take_entry(request.node(), request));
  // A character device with device number 0, which is what it gets here, is an overlayfs whiteout.
  const bool is_whiteout = is_layer() && S_ISCHR(mode);
  if (!is_whiteout && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
    return fail_with_errno(EPERM, "devices cannot be made");
  TRY(check(mknodat(entry.directory.get(), entry.name(), mode, 0), "mknod"));
  TRY(give_to_creator(entry, request));
  return describe(entry);
}

FileServer::Reply FileServer::make_directory(FileRequest& request) {
  const mode_t mode = permissions(request, TRY(request.take<fuse_mkdir_in>()).mode);
  const Entry entry = TRY(take_entry(request.node(), request));
  TRY(check(mkdirat(entry.directory.get(), entry.name(), mode), "mkdir"));
  TRY(give_to_creator(entry, request));
  return describe(entry);
}

FileServer::Reply FileServer::make_symbolic_link(FileRequest& request) {
  const Entry entry = TRY(take_entry(request.node(), request));
  const std::string target = TRY(request.take_text());
  TRY(check(symlinkat(target.c_str(), entry.directory.get(), entry.name()), "symlink"));
  TRY(give_to_creator(entry, request));
  return describe(entry);
}

FileServer::Reply FileServer::make_hard_link(FileRequest& request) {
  const uint64_t node = TRY(request.take<fuse_link_in>()).oldnodeid;
  const Fd file = TRY(locate(node));
  const Entry entry = TRY(take_entry(request.node(), request));
  TRY(check(linkat(AT_FDCWD, proc_path(file.get()).c_str(), entry.directory.get(), entry.name(),
                   AT_SYMLINK_FOLLOW),
            "link"));
  FileStatus linked{};
  if (fstatat(entry.directory.get(), entry.name(), &linked, AT_SYMLINK_NOFOLLOW) == 0)
    nodes_.add_name(node, entry.place, linked);
  return describe(entry);
}

FileServer::Reply FileServer::remove(FileRequest& request, int flags) {
  const Entry entry = TRY(take_entry(request.node(), request));
  keep_reachable(entry);
  TRY(check(unlinkat(entry.directory.get(), entry.name(), flags), "unlink"));
  nodes_.remove(entry.place);
  return std::string();
}

FileServer::Reply FileServer::remove_file(FileRequest& request) {
  return remove(request, 0);
}

FileServer::Reply FileServer::remove_directory(FileRequest& request) {
  return remove(request, AT_REMOVEDIR);
}

FileServer::Reply FileServer::move(FileRequest& request, uint64_t directory, uint32_t flags) {
  TRY(check_changeable(directory));
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | (is_layer() ? RENAME_WHITEOUT : 0U))) != 0)
    return fail_with_errno(EINVAL, "whiteouts cannot be made");
  const Entry from = TRY(take_entry(request.node(), request));
  const Entry to = TRY(take_entry(directory, request));
  keep_reachable(to);
  TRY(check(renameat2(from.directory.get(), from.name(), to.directory.get(), to.name(), flags),
            "rename"));
  if (from.place == to.place) return std::string();
  nodes_.exchange(from.place, to.place);
  if ((flags & RENAME_EXCHANGE) == 0) nodes_.remove(from.place);
  return std::string();
}

FileServer::Reply FileServer::rename(FileRequest& request) {
  const auto to = TRY(request.take<fuse_rename_in>());
  return move(request, to.newdir, 0);
}

FileServer::Reply FileServer::rename_with_flags(FileRequest& request) {
  const auto to = TRY(request.take<fuse_rename2_in>());
  return move(request, to.newdir, to.flags);
}

FileServer::Reply FileServer::write_file(FileRequest& request) {
  const auto part = TRY(request.take<fuse_write_in>());
  const std::string_view bytes = request.rest();
  if (part.size != bytes.size()) return fail_with_errno(EINVAL, "a write has the wrong length");
  const Fd file = TRY(file_for(request.node(), part.fh, S_IFREG));
  const ssize_t count =
      pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(part.offset));
  TRY(check(count, "write"));
  return packed(fuse_write_out{.size = static_cast<uint32_t>(count)});
}

FileServer::Reply FileServer::synchronise(FileRequest& request) {
  const Fd file = TRY(file_for(request.node(), TRY(request.take<fuse_fsync_in>()).fh, S_IFREG));
  TRY(check(fsync(file.get()), "fsync"));
  return std::string();
}

}  // namespace redoubt::backend
