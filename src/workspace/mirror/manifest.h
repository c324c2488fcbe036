#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "workspace/entry.h"

namespace redoubt::workspace {

// What the project had at one path when a snapshot was taken, and how the snapshot shows it.
struct ManifestRow {
  enum Flag : uint16_t {
    kHidden = 1 << 0,       // the snapshot has nothing here
    kRedacted = 1 << 1,     // it has other content than the project
    kLinked = 1 << 2,       // it has a hard link to the project's file, and no copy
    kInLargeTree = 1 << 3,  // only directories are checked for changes
    kGitObject = 1 << 4,    // named by its content, so likewise
    kRacy = 1 << 5,         // it may have changed again within the same tick of the file clock
    kNotable = 1 << 6,      // its name matters to the MaskPlanner
    kSecretContent = 1 << 7,
    kSynthetic = 1 << 8,  // the project has nothing here
  };

  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  uint32_t path_offset = 0;
  uint32_t descendants = 0;  // how many of the following rows are beneath it
  uint16_t path_size = 0;
  uint16_t mode = 0;
  uint16_t flags = 0;
  Entry::Type type = Entry::Type::kAbsent;
  uint8_t layer = 0;  // the topmost that has it, counted from the bottom

  static ManifestRow from(const Entry& entry);
  bool has(unsigned any_of) const { return (flags & any_of) != 0; }
  bool is_directory() const { return type == Entry::Type::kDirectory; }
  // Whether a stat still gives what it gave then.
  bool matches(const Entry& now) const;
};

// Depth first, with each directory's names in byte order.
bool precedes_in_tree(std::string_view left, std::string_view right);

// A snapshot's file: a header, the rows in tree order, their paths, and a JSON object. It is mapped
// and searched in place, so that a look-up costs little in a project of any size.
class TreeManifest {
 public:
  static Result<TreeManifest> open(const Directory& directory, const std::string& name);
  TreeManifest(TreeManifest&& other) noexcept;
  TreeManifest& operator=(TreeManifest&&) = delete;
  ~TreeManifest();

  // The first is the top directory's.
  std::span<const ManifestRow> rows() const { return rows_; }
  // It is followed by a NUL.
  std::string_view path_of(const ManifestRow& row) const;
  const ManifestRow* find(std::string_view path) const;
  std::vector<const ManifestRow*> children_of(const ManifestRow& directory) const;
  const JsonValue& facts() const { return facts_; }

  class Builder {
   public:
    explicit Builder(size_t rows) { rows_.reserve(rows); }
    void add(std::string_view path, ManifestRow row);
    Result<> write(int fd, const JsonObject& facts) const;

   private:
    std::vector<ManifestRow> rows_;
    std::string paths_;
  };

 private:
  TreeManifest() = default;

  std::string_view mapping_;
  std::span<const ManifestRow> rows_;
  std::string_view paths_;
  JsonValue facts_;
};

}  // namespace redoubt::workspace
