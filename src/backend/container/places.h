#pragma once

#include "base/directory.h"

namespace redoubt::backend {

// Creates mount points in a root that is being built. A kept home is the sandbox's own work, so
// anything may be in the way; no link is followed. Paths are relative, and parents come first.
class Places {
 public:
  explicit Places(Directory root) : root_(std::move(root)) {}

  const Directory& root() const { return root_; }

  Result<> put_mount(const std::string& path, const Fd& mount);
  Result<> put_directory(const std::string& path);
  Result<> put_file(const std::string& path, std::string_view content, mode_t mode = 0644);
  // Adds the text to the file unless that has it, or else is put_file.
  Result<> extend_file(const std::string& path, std::string_view text);
  Result<> put_link(const std::string& path, const std::string& target);

 private:
  Result<> enter_parent_of(const std::string& path);

  Directory root_;
  // A cache of the last parent directory, which consecutive paths usually share.
  Directory parent_;
  std::optional<std::string> parent_path_;
};

}  // namespace redoubt::backend
