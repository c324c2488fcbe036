#pragma once

#include <string>

#include "workspace/listing.h"

namespace redoubt::workspace {

// Deeper than this, or than a path can name, nothing is looked at, shown or applied.
constexpr int kMaxTreeDepth = 200;
constexpr size_t kMaxPathLength = 3800;

// The bytes of a Listing of the whole tree.
Result<std::string> list_tree(const Directory& tree);

}  // namespace redoubt::workspace
