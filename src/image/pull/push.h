#pragma once

#include "image/pull/repository.h"
#include "image/unpack/assemble.h"

namespace redoubt::image {

struct PushedImage {
  std::string digest;  // of its manifest
  size_t layers = 0;
  size_t layers_sent = 0;  // the registry had the others
};

// Sends an image to the registry, under the job's name.
Result<PushedImage> push_image(const ImageJob& job, const Image& image,
                               const RegistryAccess& access);

}  // namespace redoubt::image
