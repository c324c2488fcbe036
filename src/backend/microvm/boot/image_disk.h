#pragma once

#include "backend/launch_plan.h"

namespace redoubt::backend {

// The path of an image's files as an ext4 disk. It is made at the first use, and is kept beside
// them until it is pruned. `has_owners` is for --root, where they belong to several ids.
Result<std::string> image_disk(const ImageRoot& image, bool has_owners);

}  // namespace redoubt::backend
