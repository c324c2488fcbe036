#pragma once

#include "image/pull/repository.h"
#include "image/unpack/assemble.h"

namespace redoubt::image {

// Gets the image that the job names from its registry.
Result<AddedImage> pull_image(const ImageJob& job, const RegistryAccess& access);

}  // namespace redoubt::image
