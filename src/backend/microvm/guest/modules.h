#pragma once

#include <string_view>

#include "base/fd.h"

namespace redoubt::backend {

// Loads those that the initramfs has for a purpose: "boot", "network" or "disk".
Result<> load_modules(std::string_view purpose);

// Opens a device whose driver may still be finding it.
Result<Fd> open_device(const std::string& path, int flags);

}  // namespace redoubt::backend
