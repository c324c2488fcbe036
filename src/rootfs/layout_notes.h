#pragma once

#include "backend/launch_plan.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// Adds what these mounts and this policy put in the sandbox's own trees to its SandboxLayout.
// `over_image` has the targets of the trees that lie over an image's files.
Result<> note_layout(const store::StoredSandbox& sandbox, const std::vector<backend::Mount>& mounts,
                     const policy::Policy& policy, const Strings& over_image);

}  // namespace redoubt::rootfs
