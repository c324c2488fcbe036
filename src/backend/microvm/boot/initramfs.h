#pragma once

#include "backend/microvm/boot/kernel.h"

namespace redoubt::backend {

// An uncompressed cpio archive: `program` as /init, and the modules that it loads, numbered in
// their order under /modules/PURPOSE.
Result<std::string> make_initramfs(const Kernel& kernel, std::string_view program, bool for_disk);

}  // namespace redoubt::backend
