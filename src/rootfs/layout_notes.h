#pragma once

#include "backend/launch_plan.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// Adds paths of the home to the sandbox's SandboxLayout. It comes before they are written, since a
// start may fail at any point.
Result<> note_settings(const store::StoredSandbox& sandbox, const Strings& paths);

// Gives a kept sandbox that has no layout one with all that earlier runs may have put in its home:
// the settings of every built-in profile and of its policy files, and the files last written.
Result<> seed_missing_layout(const store::StoredSandbox& sandbox, const std::string& users_home);

// Adds what these mounts put in the sandbox's own trees to its SandboxLayout.
// `over_image` has the targets of the trees that lie over an image's files.
Result<> note_layout(const store::StoredSandbox& sandbox, const std::vector<backend::Mount>& mounts,
                     const Strings& over_image);

}  // namespace redoubt::rootfs
