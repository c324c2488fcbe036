#pragma once

#include "base/directory.h"

namespace redoubt::workspace {

struct StoreCopy {
  // Names at the top: what is not copied, and the directories that keep layers of their own.
  Strings left_out;
  Strings inner_stores;
  // Where root runs each sandbox as a user of its own.
  uid_t old_owner = 0;
  uid_t new_owner = 0;
  gid_t new_group = 0;
};

// Copies a directory that keeps layers, with their deletions, modes, times and hard links, so that
// the copy has the same changes. Its sandbox must be stopped or frozen.
Result<> copy_store(const Directory& from, const Directory& to, const StoreCopy& how);

}  // namespace redoubt::workspace
