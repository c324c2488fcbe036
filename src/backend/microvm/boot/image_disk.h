#pragma once

#include "backend/launch_plan.h"

namespace redoubt::backend {

// The path of an image's files as an ext4 disk. It is made at the first use, and is kept beside
// them until the image goes.
Result<std::string> image_disk(const ImageRoot& image);

}  // namespace redoubt::backend
