#pragma once

#include "store/sandbox_trees.h"
#include "store/stored_sandbox.h"

// For where frozen copies cannot be used. The sandbox must be locked and stopped.
namespace redoubt::store {

// Merges a tree's frozen copies into the sandbox's own directory. What it sees stays the same.
Result<> thaw_tree(const StoredSandbox& sandbox, const SandboxTree& tree);
// Likewise for its home and its scratch workspace, which can then be used without an overlay.
Result<> thaw_for_bind_mounts(const StoredSandbox& sandbox);
// Before a run.
Result<> finish_interrupted_thaws(const StoredSandbox& sandbox);

}  // namespace redoubt::store
