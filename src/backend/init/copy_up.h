#pragma once

#include <string>

#include "base/result.h"

namespace redoubt::backend {

// An unprivileged overlayfs refuses to rename a directory of its lower layer (EXDEV). This replaces
// one with an equal tree that is wholly in the upper layer. On failure the directory is as it was.
Result<> make_renameable(const std::string& path);

}  // namespace redoubt::backend
