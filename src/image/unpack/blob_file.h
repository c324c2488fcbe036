#pragma once

#include "base/directory.h"
#include "image/unpack/budget.h"
#include "image/unpack/compressor.h"
#include "image/unpack/manifest.h"
#include "image/unpack/progress.h"

namespace redoubt::image {

// Gives a sink the bytes of a file, or of whatever else.
using BlobSource = std::function<Result<>(const ByteSink& sink)>;
// All of a regular file, from its start.
BlobSource file_source(int fd, const Progress& progress, std::string step);

// Writes a blob to an empty file, and gives its digest and size.
Result<Descriptor> write_blob(int fd, Compression compression, const BlobSource& source);

// Keeps a layer's archive in its directory: as it is if it is compressed, and otherwise in zstd.
Result<Descriptor> store_blob(const Directory& layer, int archive, UnpackBudget& budget,
                              const Progress& progress);

Result<bool> is_gzip_file(int fd);

}  // namespace redoubt::image
