#include "workspace/entry.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::workspace {

Entry Entry::from(const FileStatus& status) {
  Entry entry{.type = Type::kSpecial,
              .mode = status.st_mode & 0777,
              .size = static_cast<uint64_t>(status.st_size),
              .inode = status.st_ino,
              .modified_ns = nanoseconds(status.st_mtim),
              .changed_ns = nanoseconds(status.st_ctim)};
  if (S_ISREG(status.st_mode)) {
    entry.type = Type::kFile;
    entry.hole_bytes = std::max<int64_t>(status.st_size - (status.st_blocks * S_BLKSIZE), 0);
  }
  if (S_ISLNK(status.st_mode)) entry.type = Type::kLink;
  if (S_ISDIR(status.st_mode)) entry.type = Type::kDirectory;
  // This is how an overlay marks a deletion.
  if (S_ISCHR(status.st_mode) && status.st_rdev == 0) entry.type = Type::kAbsent;
  return entry;
}

std::string Entry::stamp() const {
  if (!exists()) return "absent";
  if (is_directory()) return concat("directory ", mode);
  return concat(inode, " ", size, " ", modified_ns, " ", changed_ns);
}

Result<Entry> examine(const Directory& tree, const std::string& path) {
  const auto status = TRY(tree.status(path));
  return status ? Entry::from(*status) : Entry();
}

Result<Fd> open_content(const Directory& tree, const std::string& path) {
  auto file = tree.open_regular(path);
  if (file || file.error().errno_value != EACCES) return file;
  const auto status = TRY(tree.status(path));
  if (!status || !change_mode(tree.fd(), path, (status->st_mode & 07777) | S_IRUSR)) return file;
  file = tree.open_regular(path);
  TRY(change_mode(tree.fd(), path, status->st_mode & 07777));
  return file;
}

Result<std::string> read_content(const Directory& tree, const std::string& path, const Entry& entry,
                                 size_t limit) {
  if (entry.is_link()) return tree.link_target(path);
  if (!entry.is_file()) return std::string();
  return located(read_all(TRY(open_content(tree, path)).get(), limit), tree.path_of(path));
}

std::string file_fingerprint(mode_t mode, std::string_view sha256) {
  return concat("file ", mode, " ", sha256);
}

std::string link_fingerprint(std::string_view target) {
  return "link 0 " + sha256_hex(target);
}

Result<std::string> fingerprint(const Directory& tree, const std::string& path,
                                const Entry& entry) {
  if (entry.is_file()) {
    return file_fingerprint(entry.mode, TRY(sha256_of_file(TRY(open_content(tree, path)).get())));
  }
  if (entry.is_link()) return link_fingerprint(TRY(tree.link_target(path)));
  if (entry.is_directory()) return entry.stamp();
  return std::string(entry.exists() ? "special" : kAbsentFingerprint);
}

Result<> copy_file(int from, int to) {
  const Entry source = Entry::from(TRY(file_status(from)));
  if (source.hole_bytes == 0) return copy_contents(from, to);
  std::string block(64 * kKiB, '\0');
  const auto size = static_cast<off_t>(source.size);
  for (off_t at = 0; at < size;) {
    at = lseek(from, at, SEEK_DATA);
    if (at < 0 && errno == ENXIO) break;
    TRY(check(at, "cannot find a file's data"));
    const off_t hole = lseek(from, at, SEEK_HOLE);
    TRY(check(hole, "cannot find a file's holes"));
    TRY(check(lseek(to, at, SEEK_SET), "cannot skip a hole"));
    while (at < hole) {
      const ssize_t count =
          pread(from, block.data(), std::min<size_t>(block.size(), hole - at), at);
      TRY(check(count, "cannot read"));
      if (count == 0) return fail("it has shrunk while it was copied");
      TRY(write_all(to, {block.data(), static_cast<size_t>(count)}));
      at += count;
    }
  }
  return check(ftruncate(to, size), "cannot set a file's size");
}

Result<> copy_entry(const Directory& from, const std::string& path, const Entry& entry,
                    const Directory& to, const std::string& to_path) {
  if (entry.is_link()) {
    TRY(to.make_link(to_path, TRY(from.link_target(path))));
  } else if (entry.is_directory()) {
    TRY(check(fchmod(TRY(to.make_subdirectory(to_path)).fd(), entry.mode), "cannot set a mode"));
  } else if (entry.is_file()) {
    const Fd source = TRY(open_content(from, path));
    const Fd copy = TRY(to.open_file(to_path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(located(copy_file(source.get(), copy.get()), to.path_of(to_path)));
    const timespec modified = TRY(file_status(source.get())).st_mtim;
    const std::array<timespec, 2> times = {modified, modified};
    TRY(check(fchmod(copy.get(), entry.mode), "cannot set a mode"));
    TRY(check(futimens(copy.get(), times.data()), "cannot set a time"));
  }
  adopt(to, to_path);
  return {};
}

Result<> in_writable_parent(const Directory& tree, const std::string& path,
                            const std::function<Result<>()>& action) {
  auto done = action();
  if (done || done.error().errno_value != EACCES) return done;
  const mode_t mode = TRY(examine(tree, parent_path(path))).mode;
  TRY(change_mode(tree.fd(), parent_path(path), mode | S_IRWXU));
  done = action();
  TRY(change_mode(tree.fd(), parent_path(path), mode));
  return done;
}

void adopt(const Directory& tree, const std::string& path) {
  if (geteuid() != 0) return;
  const auto parent = tree.status(parent_path(path));
  const auto made = tree.open_file(path, O_PATH | O_NOFOLLOW);
  if (parent && *parent && made) {
    ignore_failure(fchownat(made->get(), "", (*parent)->st_uid, (*parent)->st_gid, AT_EMPTY_PATH));
  }
}

}  // namespace redoubt::workspace
