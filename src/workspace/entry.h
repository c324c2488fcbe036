#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>

#include "base/directory.h"

namespace redoubt::workspace {

// A larger file is not reviewed or applied: a sandbox can make a sparse one of any size for free.
constexpr uint64_t kMaxFileSize = uint64_t{16} << 30;
// Holes and further links to a file cost a sandbox no disk, but cost a review as much as data.
constexpr uint64_t kMaxUnstoredBytes = uint64_t{4} << 30;

// Of the name of a file that an apply has not put in its place yet.
constexpr std::string_view kApplyDraftPrefix = ".redoubt-apply-";
// What its owner needs of a directory in order to look into it.
constexpr mode_t kEnterMode = S_IRUSR | S_IXUSR;

// What is at one path of a tree.
struct Entry {
  enum class Type : uint8_t { kAbsent, kFile, kLink, kDirectory, kSpecial };

  Type type = Type::kAbsent;
  mode_t mode = 0;  // permissions alone: setuid, setgid and sticky bits are never applied
  uint64_t size = 0;
  uint64_t hole_bytes = 0;
  uint64_t inode = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  static Entry from(const FileStatus& status);
  bool exists() const { return type != Type::kAbsent; }
  bool is_file() const { return type == Type::kFile; }
  bool is_link() const { return type == Type::kLink; }
  bool is_directory() const { return type == Type::kDirectory; }
  // Differs once anything has touched a file or link, or the mode of a directory.
  std::string stamp() const;
};

Result<Entry> examine(const Directory& tree, const std::string& path);

// Opens a regular file of the user's own for reading, even one that its mode makes unreadable.
Result<Fd> open_content(const Directory& tree, const std::string& path);
// A file's bytes or a link's target; empty for anything else.
Result<std::string> read_content(const Directory& tree, const std::string& path, const Entry& entry,
                                 size_t limit);

// Equal exactly where type, mode and content are.
Result<std::string> fingerprint(const Directory& tree, const std::string& path, const Entry& entry);
std::string file_fingerprint(mode_t mode, std::string_view sha256);
std::string link_fingerprint(std::string_view target);
constexpr std::string_view kAbsentFingerprint = "absent";

// Fills an empty file. Holes stay holes.
Result<> copy_file(int from, int to);
// Copies a file, a link or a bare directory to a path that is free.
Result<> copy_entry(const Directory& from, const std::string& path, const Entry& entry,
                    const Directory& to, const std::string& to_path);

// Runs an action on an entry even where the user has made its directory read-only.
Result<> in_writable_parent(const Directory& tree, const std::string& path,
                            const std::function<Result<>()>& action);

// Where root makes something in another user's directory, gives it to that user.
void adopt(const Directory& tree, const std::string& path);

}  // namespace redoubt::workspace
