#pragma once

#include "image/unpack/assemble.h"

namespace redoubt::image {

// Whether a directory is an OCI layout, or what `docker save` writes.
bool contains_saved_images(const Directory& directory);

// Of several images there, takes the one called `pick`, else the one with the job's name.
Result<AddedImage> import_saved_image(const ImageJob& job, const ImageDraft& draft,
                                      const Directory& saved, const std::string& pick);

}  // namespace redoubt::image
