#pragma once

#include "backend/launch_plan.h"

// The steps by which the child of a --root sandbox becomes its root.
namespace redoubt::backend {

// Takes the ids of root and no other group. The process keeps its capabilities.
Result<> become_root();

// Enters a second user namespace, with the same ids, and trims the bounding set there.
// RLIMIT_NPROC counts each user's processes apart, but the kernel also holds all processes of a
// namespace to the limit that its creator had. And the sandbox's other namespaces belong to the
// first, so no capability of root's applies to them.
Result<> enter_inner_namespace(const confine::IdMap& ids);

}  // namespace redoubt::backend
