#pragma once

#include "rootfs/layout.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// The images that the user drags or pastes: in a sandbox's own directory, and where it sees them.
constexpr const char* kPastedImagesName = "pasted-images";
constexpr const char* kPastedImagesInside = "/run/redoubt/images";

// Makes that directory afresh, and shows it read-only.
Result<> add_image_directory(Layout& layout, const store::StoredSandbox& sandbox);

}  // namespace redoubt::rootfs
