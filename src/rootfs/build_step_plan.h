#pragma once

#include "rootfs/build_step.h"
#include "rootfs/rootfs_plan.h"

namespace redoubt::rootfs {

// In place of plan_rootfs, for a RUN. The step gets what it needs to use the gateway, and none of
// the user's settings. `root` is the mount of its image.
Result<RootfsPlan> plan_build_step(const RootfsSources& sources, const backend::Mount& root,
                                   const BuildStep& step, backend::Identity on_host);

// The variable that leads a step's programs to one of the policy's home files, which must not be in
// the image's home. Empty where there is none, and so the step does without that file.
std::string_view variable_for_home_file(std::string_view path);

}  // namespace redoubt::rootfs
