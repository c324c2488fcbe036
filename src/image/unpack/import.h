#pragma once

#include "image/unpack/assemble.h"

namespace redoubt::image {

// `source` is an OCI layout, the output of `docker save` or a root filesystem, each as a directory
// or a tar archive; "-" is an archive on standard input. `pick` chooses among several images.
Result<AddedImage> import_image(const ImageJob& job, const std::string& source,
                                const std::string& pick);

}  // namespace redoubt::image
