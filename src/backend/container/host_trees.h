#pragma once

#include <map>
#include <string>

#include "backend/launch_plan.h"
#include "base/fd.h"

namespace redoubt::backend {

// The user's own files and trees that a plan names, by path.
using HostTrees = std::map<std::string, Fd>;

// For a sandbox that runs as the user: opens them, within its new mount namespace.
Result<HostTrees> open_host_trees(const LaunchPlan& plan);

// For root's sandbox, whose host user could not reach them: detached, idmapped mounts that root
// makes beforehand, on which the sandbox appears to own what the tree's owner does.
Result<HostTrees> clone_host_trees(const LaunchPlan& plan);

}  // namespace redoubt::backend
