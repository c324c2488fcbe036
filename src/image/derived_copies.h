#pragma once

#include "base/directory.h"

// What runs make of stored images, and make again where it is missing: owners layers, and the disks
// of microVMs. In these functions, `images` is the store's directory.
namespace redoubt::image {

struct DerivedCopy {
  std::string source;  // the id of an owners layer's layer, or the digest of a disk's image
  std::string path;    // in the store
  std::string note;    // the path of a small file that goes with it
  uint64_t bytes = 0;
  int64_t used_ns = 0;
};

std::vector<DerivedCopy> owners_layers_of(const Directory& images, const std::string& layer_id);
std::vector<DerivedCopy> disks_of(const Directory& images, const std::string& digest);
// The latest used first.
std::vector<DerivedCopy> all_derived_copies(const Directory& images);

// Whoever removes copies holds this from before it reads the sandboxes' records. So a sandbox whose
// record is stored, and that has then had this for a moment, keeps its copies.
Result<Directory> lock_derived_copies(const Directory& images, bool to_remove);

}  // namespace redoubt::image
