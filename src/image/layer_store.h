#pragma once

#include "image/layer_stack.h"

// A stored layer is a directory of images/layers/, which never changes but for its caches:
//   layer.json   its record
//   root/        an overlayfs lower directory, all the user's, with no set-id bit
//   owners       the owners and modes that root/ does not keep, if any
//   blob         its archive, compressed; a layer that was imported as a plain tree has none
//   disputed     if an image has had the layer in another archive than that
//   owners-*/    an owners layer; see owners_layer.h
namespace redoubt::image {

constexpr const char* kStoredLayersName = "layers";
constexpr const char* kLayerRecordName = "layer.json";
constexpr const char* kBlobName = "blob";

struct LayerRecord {
  // A tree depends on the layers beneath it, so this is a digest of them all.
  std::string id;
  std::string diff_id;  // of its archive, once decompressed
  std::string blob_digest;
  uint64_t blob_bytes = 0;
  uint64_t bytes = 0;   // of its tree on the disk
  uint64_t weight = 0;  // a size that is the same on any filesystem
  // The layers whose trees are mounted where this is the topmost, beginning with itself.
  Strings stack;

  std::string to_json() const;
};

// It is not deleted while this object lives.
struct StoredLayer {
  LayerRecord record;
  Directory directory;
};

// As OCI's chain id, in hexadecimal. `below` is empty for the lowest layer.
std::string layer_id(const std::string& below, const std::string& diff_id);
bool is_layer_id(const std::string& text);

// In these, `images` is the store's directory.
Result<Directory> layer_directory(const Directory& images, const std::string& id);
Result<LayerRecord> read_layer_record(const Directory& layer);
Result<LayerStack> open_stack(const Directory& images, const Strings& ids);

// An id vouches for a layer's tar, and not for the compressed bytes around it, which are those of
// whoever came first. So each image that has the layer gives the digest of its own archive, or ""
// if that is unknown, and once one has differed the stored one is never passed on.
Result<> compare_blob(const Directory& images, const std::string& id, const std::string& digest);
bool is_blob_disputed(const Directory& layer);

}  // namespace redoubt::image
