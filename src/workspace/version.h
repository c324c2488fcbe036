#pragma once

#include <set>
#include <string>

#include "workspace/entry.h"

namespace redoubt::workspace {

using PathSet = std::set<std::string>;

// Whether the set has this path, or one beneath it.
bool has_within(const PathSet& paths, const std::string& directory);

// The fingerprint of a file of which nothing is known but that it existed. It equals no other.
constexpr std::string_view kUnknownFingerprint = "unknown";

// What one side has, or had, at a path, and where its content can be read.
struct Version {
  Entry entry;
  const Directory* tree = nullptr;  // null where only the fingerprint is known
  std::string path;                 // in `tree`
  mutable std::string cached_fingerprint;

  static Result<Version> in(const Directory& tree, const std::string& path);
  static Version from_fingerprint(const std::string& fingerprint);

  bool exists() const { return entry.exists(); }
  bool is_file() const { return entry.is_file(); }
  bool is_link() const { return entry.is_link(); }
  bool is_directory() const { return entry.is_directory(); }
  bool has_content() const { return tree != nullptr; }

  Result<std::string> fingerprint() const;
  // A file's bytes or a link's target; empty for anything else.
  Result<std::string> read(size_t limit) const;
  Version with_mode(mode_t mode) const;
  // For messages.
  std::string location() const { return tree->path_of(path); }
};

// Whether type, mode and content are equal. What cannot be read equals nothing.
bool same_version(const Version& left, const Version& right);

// A tree of files that can be looked into: the project, a snapshot of it, or a sandbox's view.
class Tree {
 public:
  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  virtual ~Tree() = default;

  virtual Result<Version> find(const std::string& path) const = 0;
  // None where it is not a directory.
  virtual Strings names_in(const std::string& directory) const = 0;

  // Absent where it cannot be examined.
  Version at(const std::string& path) const { return find(path).value_or(Version()); }
  // Of a regular file; empty for anything else, and past the limit.
  std::string text_at(const std::string& path, size_t limit) const;
  // The regular files at or beneath a path.
  Strings files_within(const std::string& path) const;
};

// A directory on disk.
class DiskTree final : public Tree {
 public:
  explicit DiskTree(const Directory& top) : top_(top) {}
  Result<Version> find(const std::string& path) const override { return Version::in(top_, path); }
  Strings names_in(const std::string& directory) const override;

 private:
  const Directory& top_;
};

}  // namespace redoubt::workspace
