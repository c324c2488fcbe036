#pragma once

#include "base/result.h"

namespace redoubt::backend {

// Undoes what a kernel's build does to it or to a module: gzip, xz, zstd or legacy LZ4. Whatever
// follows the compressed part is ignored.
Result<std::string> decompress_kernel_file(std::string_view bytes);

}  // namespace redoubt::backend
