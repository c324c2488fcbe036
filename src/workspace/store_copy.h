#pragma once

#include <map>

#include "workspace/tree_copier.h"
#include "workspace/version.h"

namespace redoubt::workspace {

struct StoreCopy {
  // Names at the top: what is not copied, and the directories that keep layers of their own.
  Strings left_out;
  Strings inner_stores;
  // Where root runs each sandbox as a user of its own.
  FileOwner old_owner;
  FileOwner new_owner;
  bool has_any_owner = false;  // see TreeCopier
  // By their paths, the trees of which only these paths are copied, with the directories above.
  std::map<std::string, PathSet> parts;
};

// Copies a directory that keeps layers, with their deletions, modes, times and hard links, so that
// the copy has the same changes. Its sandbox must be stopped or frozen.
Result<> copy_store(const Directory& from, const Directory& to, const StoreCopy& how);

}  // namespace redoubt::workspace
