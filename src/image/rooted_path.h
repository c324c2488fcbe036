#pragma once

#include <string>

#include "base/directory.h"

namespace redoubt::image {

constexpr size_t kMaxImageDepth = 128;

// Where a path leads if `root` is taken for "/": its links are followed, and neither they nor ".."
// can leave the root. The answer is relative and has no link in it; its end need not exist.
Result<std::string> resolve_in_root(const Directory& root, std::string_view path);

// The regular file that a path leads to in that way.
Result<Fd> open_in_root(const Directory& root, std::string_view path);
Result<std::string> read_in_root(const Directory& root, std::string_view path, size_t limit);

}  // namespace redoubt::image
