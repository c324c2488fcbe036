#pragma once

#include "workspace/version.h"

namespace redoubt::store {

// The status of every entry of a tree, by which a later survey tells whether anything has changed.
// It rests on ctime, which a sandbox cannot set.
class TreeStamp {
 public:
  // Whether this filesystem is known to move a file's ctime at every change, be it through a
  // mapping. tmpfs, for one, does not.
  static bool is_sound_on(const Directory& directory);
  // It passes over `skipped`, and does not enter a directory that is closed to its owner, or whose
  // path is too long to open.
  static Result<TreeStamp> take(const Directory& tree, const workspace::PathSet& skipped);

  // Those directories, the files that their owner cannot read, and the files that can change while
  // their ctime stays: those that are open or mapped for writing. For all others, a change after
  // this has returned shows in a later stamp.
  workspace::PathSet settle(const Directory& tree) const;
  void leave_out(const workspace::PathSet& paths);

  bool empty() const { return rows_.empty(); }
  std::string digest(std::string_view seed) const;

 private:
  struct Row {
    std::string path;
    uint64_t inode = 0;
    mode_t mode = 0;
    int64_t size = 0;
    int64_t changed_ns = 0;

    bool is_readable() const;
  };
  using Rows = std::vector<Row>;
  static Result<Rows> list(const Directory& tree, const std::string& path,
                           const workspace::PathSet& skipped);
  static std::vector<Result<Rows>> list_all(const Directory& tree, const Strings& paths,
                                            const workspace::PathSet& skipped);

  Rows rows_;
};

// Whether its owner can read a file, or list and enter a directory.
bool is_open_to_owner(mode_t mode);

}  // namespace redoubt::store
