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
// open_tree: a detached copy of the mounts at and beneath `path` (empty: the descriptor itself).
Result<Fd> clone_tree(int directory, const std::string& path, uint64_t attributes);
// move_mount: attaches to `place` itself, or to its entry of that name. A symbolic link is not
// followed.
Result<> attach(const Fd& mount, int place, const std::string& name = {});
// Not recursive.
Result<> make_read_only(int mount);
// MOUNT_ATTR_IDMAP: maps the owners of a detached mount's files by a user namespace's id map.
Result<> map_owners(const Fd& mount, const Fd& user_namespace);

}  // namespace redoubt::backend
