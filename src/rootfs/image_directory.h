#pragma once

#include "rootfs/layout.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// Makes the directory for pasted images afresh, and shows it read-only.
Result<> add_image_directory(Layout& layout, const store::StoredSandbox& sandbox);

}  // namespace redoubt::rootfs
