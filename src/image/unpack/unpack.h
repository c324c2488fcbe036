#pragma once

#include "image/unpack/budget.h"
#include "image/unpack/byte_source.h"
#include "image/unpack/progress.h"

namespace redoubt::image {

// Lays a tar archive, compressed or not, over a tree. Gives the digest of the decompressed archive.
// `on_progress` is called often even while nothing new is read, and an error of its ends the work.
Result<std::string> unpack_archive(ByteSource source, const Directory& root, UnpackBudget& budget,
                                   const std::function<Result<>()>& on_progress);

// Copies a tree under the same rules, without what is mounted in it. Gives a digest of its content.
Result<std::string> unpack_directory(const Directory& source, const Directory& root,
                                     UnpackBudget& budget, const Progress& progress);

}  // namespace redoubt::image
