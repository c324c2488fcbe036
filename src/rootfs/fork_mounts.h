#pragma once

#include "backend/launch_plan.h"
#include "store/stored_sandbox.h"

// What a sandbox's mounts owe to its earlier runs, and to the sandbox that it is a fork of.
namespace redoubt::rootfs {

// Puts each tree's frozen copies directly beneath the sandbox's own directory, whatever else has
// been laid beneath that.
Result<> add_frozen_copies(const store::StoredSandbox& sandbox,
                           std::vector<backend::Mount>& mounts);

// Leaves alone the generated files of an image's /etc that are the same at every start, such as
// /etc/hosts, once the sandbox has them. `had_copy` says that it has run on a copy of the image.
Result<> keep_edited_settings(const store::StoredSandbox& sandbox, bool had_copy,
                              std::vector<backend::Mount>& mounts);

}  // namespace redoubt::rootfs
