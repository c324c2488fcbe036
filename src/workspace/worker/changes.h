#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workspace/worker/layer.h"

namespace redoubt::workspace {

// One path at which the sandbox's view differs from the baseline.
struct Change {
  Layer* layer = nullptr;  // null in a directory that is no project's
  std::string path;        // within the layer
  Version base;
  Version own;  // the sandbox's

  // Filled in by compare_with_host and merge_changes.
  Version host;
  Version result;  // what an apply writes: `own`, or a merge
  // A directory that comes or goes with what is in it, and is not worth a line of its own.
  bool implied = false;
  bool is_merged = false;
  std::string conflict;  // what the host has done that stands in the way
  Version marked;        // of a conflict between lines: the file with conflict markers
  std::string origin;    // where the host has renamed the file: its path in the sandbox
  std::string group;     // the changes that share one are applied all together, or not at all
  bool is_database = false;

  // Filled in by a review.
  std::string name;          // as the user knows it
  std::string fingerprint;   // of the result
  std::string hold;          // why it needs the user's trust
  std::string remark;        // why it deserves a closer look
  std::string ignored_with;  // the file or directory with which it is summarised
  std::string renamed_from;  // the two halves of a rename name each other
  std::string renamed_to;
  // It was made on another branch than the one that the project is on.
  bool is_on_other_branch = false;

  // What a diff has on each side.
  const Version& before() const { return is_on_other_branch ? base : host; }
  const Version& after() const { return is_on_other_branch ? own : result; }
  const std::string& path_in_sandbox() const { return origin.empty() ? path : origin; }
  bool is_hidden() const { return layer != nullptr && layer->is_hidden(path); }
  // "added", "modified" or "deleted".
  std::string_view kind() const;
};

// Something in a layer that cannot be applied.
struct LeftOut {
  std::string path;
  std::string reason;
  bool may_be_work = true;  // a socket or a pipe is nobody's loss
};

struct LayerChanges {
  std::vector<Change> pending;  // parents come before their children
  // The host has the same already.
  std::vector<Change> settled;
  std::vector<LeftOut> left_out;
  // The baseline's git directories in which the sandbox has written.
  PathSet git_directories;
};

// Bounds what a review has to read of a sandbox's files, which can be far more than they store.
class SizeGuard {
 public:
  // Empty where the entry may be read.
  std::string why_too_large(const Entry& entry);

 private:
  std::set<uint64_t> inodes_;
  uint64_t unstored_bytes_ = 0;
};

// What is not looked into.
struct ChangeFilter {
  PathSet directories;
  bool skips_dependencies = false;
};

// Reads what the sandbox wrote and the baseline's exceptions, and nothing of the host. The
// `pending` include the unchanged directories above the changes.
Result<LayerChanges> find_changes(Layer& layer, const ChangeFilter& filter);

// Sets each change against the host's side, which is the project or a later snapshot of it. Every
// path that both sides have changed is a conflict, until merge_changes finds that it is none.
void compare_with_host(LayerChanges& changes, const Tree& host);

}  // namespace redoubt::workspace
