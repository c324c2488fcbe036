#pragma once

#include <set>

#include "image/layer_stack.h"

namespace redoubt::image {

// What a layer has besides its files, and the extractor cannot write.
struct LayerMarks {
  OwnerList owners;
  // What the lower layers have at or beneath these paths is gone,
  std::set<std::string> hidden;
  // and so is what they have in these directories.
  std::set<std::string> cleared;
  static void fields(auto& self, auto& visit) { visit(self.owners, self.hidden, self.cleared); }
};

// Gives a tree a whiteout for each entry of `lower` that the marks hide. An opaque directory thus
// becomes whiteouts too, which need no extended attribute and work at the root.
Result<> put_whiteouts(const Directory& tree, const LayerStack& lower, const LayerMarks& marks);

}  // namespace redoubt::image
