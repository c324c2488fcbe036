#pragma once

#include "image/layer_stack.h"

namespace redoubt::image {

// What the layers beneath a new one have. The extractor asks its parent, and so can change none of
// them. Paths have no link in them.
struct LowerFiles {
  std::function<Result<std::optional<LayerEntry>>(const std::string& path)> find;
  // A piece of a file, which is empty at its end.
  std::function<Result<std::string>(const std::string& path, uint64_t offset)> read;

  static LowerFiles of(const LayerStack& stack);
};

}  // namespace redoubt::image
