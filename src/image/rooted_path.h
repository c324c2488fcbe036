#pragma once

#include <string>

#include "image/layer_stack.h"

namespace redoubt::image {

constexpr size_t kMaxImageDepth = 128;

// Where a path leads if `root` is taken for "/": its links are followed, and neither they nor ".."
// can leave the root. The answer is relative and has no link in it; its end need not exist.
Result<std::string> resolve_in_root(const Directory& root, std::string_view path);
Result<std::string> resolve_in_root(const LayerStack& root, std::string_view path);

// The target of the link at a path that has no other link in it, or nothing.
using LinkReader = std::function<Result<std::optional<std::string>>(const std::string& path)>;
Result<std::string> resolve_links(const LinkReader& read, std::string_view path);

// The regular file that a path leads to in that way.
Result<Fd> open_in_root(const Directory& root, std::string_view path);
Result<std::string> read_in_root(const Directory& root, std::string_view path, size_t limit);
Result<Fd> open_in_root(const LayerStack& root, std::string_view path);
Result<std::string> read_in_root(const LayerStack& root, std::string_view path, size_t limit);

}  // namespace redoubt::image
