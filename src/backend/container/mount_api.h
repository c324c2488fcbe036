#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"

// The kernel's descriptor-based mount calls. A mount is made detached, and then attached to a
// place that is already open, so no path is ever resolved twice.
namespace redoubt::backend {

// Each option is "flag" or "key=value". `attributes` are MOUNT_ATTR_* bits.
Result<Fd> new_filesystem(const std::string& type, const Strings& options, uint64_t attributes);
// A copy of the mounts at `path` (empty: the descriptor itself) and beneath it.
Result<Fd> clone_tree(int directory, const std::string& path, uint64_t attributes);
// To `place` itself, or to its entry of that name. A link there is not followed.
Result<> attach(const Fd& mount, int place, const std::string& name = {});
// Of this mount alone.
Result<> make_read_only(int mount);
// Shows a detached mount's files as owned according to a user namespace's map.
Result<> map_owners(const Fd& mount, const Fd& user_namespace);

}  // namespace redoubt::backend
