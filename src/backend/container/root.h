#pragma once

#include <functional>

#include "backend/container/host_trees.h"
#include "backend/launch_plan.h"
#include "base/directory.h"

namespace redoubt::backend {

// What every sandbox's filesystem begins with, whatever its plan.
struct BareRoot {
  Directory root;     // with /proc, /sys and /dev
  Directory scratch;  // for use while the rest is built
};

Result<BareRoot> make_bare_root();

// Adds the plan's mounts, pivots into the result and detaches the host's root. `cloned` is what
// clone_host_trees gave, or else empty.
Result<> enter_new_root(const LaunchPlan& plan, BareRoot bare, HostTrees cloned,
                        const std::function<Result<>()>& on_layers_made);

}  // namespace redoubt::backend
