#pragma once

#include "image/assemble.h"
#include "image/registry/repository.h"

namespace redoubt::image {

// Gets the image that the job names from its registry.
Result<AddedImage> pull_image(const ImageJob& job, const RegistryAccess& access);

}  // namespace redoubt::image
