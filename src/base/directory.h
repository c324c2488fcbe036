#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/file.h"

namespace redoubt {

struct DirectoryEntry {
  std::string name;
  unsigned char type = 0;  // DT_DIR, DT_REG and so on; never DT_UNKNOWN
  uint64_t inode = 0;
};

// A handle on a directory. Paths given to it are relative, stay beneath it, and never pass through
// a symbolic link, so it is safe on a tree that a sandbox wrote or is writing.
class Directory {
 public:
  Directory() = default;
  Directory(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}
  static Result<Directory> open(const std::string& path);

  int fd() const { return fd_.get(); }
  // For messages: where the directory was when it was opened.
  const std::string& path() const { return path_; }
  std::string path_of(std::string_view relative) const;

  Result<Directory> subdirectory(const std::string& relative) const;
  // As subdirectory, creating what is missing on the way.
  Result<Directory> make_subdirectory(const std::string& relative, mode_t mode = 0700) const;
  // In the filesystem's order, without "." and "..".
  Result<std::vector<DirectoryEntry>> entries() const;

  // Like lstat: a symbolic link is not followed. Returns nullopt if the path does not exist.
  Result<std::optional<FileStatus>> status(const std::string& relative) const;
  bool has(const std::string& relative) const;

  Result<Fd> open_file(const std::string& relative, int flags, mode_t mode = 0) const;
  // Opens for reading, and refuses anything but a regular file without blocking on it.
  Result<Fd> open_regular(const std::string& relative) const;
  Result<std::string> read(const std::string& relative, size_t limit = 16 * kMiB) const;
  Result<std::string> link_target(const std::string& relative) const;

  // Fails where the file exists.
  Result<> create(const std::string& relative, std::string_view bytes, mode_t mode = 0600) const;
  // Readers see the old file or the new one, never a part.
  Result<> replace(const std::string& relative, std::string_view bytes, mode_t mode = 0600) const;
  // As replace, and the file and its name are on the disk when this returns: a power cut leaves the
  // old file or the new one, never an empty one.
  Result<> replace_durably(const std::string& relative, std::string_view bytes,
                           mode_t mode = 0600) const;
  // Calls fsync on the directory, which makes its entries durable but not its files' contents.
  Result<> flush() const;
  Result<> make_link(const std::string& relative, const std::string& target) const;
  // `flags` are those of renameat2.
  Result<> move(const std::string& relative, const Directory& to, const std::string& to_relative,
                unsigned flags = 0) const;
  // Removes a file or a whole tree, however deep or unreadable. What is absent is no error.
  Result<> remove(const std::string& relative) const;

 private:
  // The parent directory of a path. `owned` is closed if that is this directory itself.
  struct Parent {
    Fd owned;
    int fd = -1;
    std::string name;
  };
  Result<Parent> parent_of(const std::string& relative) const;

  Fd fd_;
  std::string path_;
};

// Sets the permissions of an entry of a directory, unless that entry is a link.
Result<> change_mode(int directory, const std::string& name, mode_t mode);

}  // namespace redoubt
