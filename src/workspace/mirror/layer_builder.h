#pragma once

#include <functional>

#include "workspace/mirror/scan.h"
#include "workspace/mirror/snapshot.h"

namespace redoubt::workspace {

// Told from time to time how many files, of how many, have been copied.
using CopyProgress = std::function<void(uint64_t done, uint64_t total)>;

struct LayerStack {
  Strings names;  // from the bottom up
  // What each layer took when it was made, as bytes and a block for each entry.
  std::vector<uint64_t> weights;
};

// Makes the layer that turns `old`, which may be null, into what the scan found, and sets each
// row's layer. It adds none where nothing shows differently, and replaces the upper ones where the
// stack has grown too high.
Result<LayerStack> build_layer(Scan& scan, const Directory& tree, const Directory& layers,
                               const Snapshot* old, const CopyProgress& progress);

}  // namespace redoubt::workspace
