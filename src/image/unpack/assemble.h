#pragma once

#include "image/store.h"
#include "image/unpack/budget.h"
#include "image/unpack/manifest.h"
#include "image/unpack/progress.h"

namespace redoubt::image {

// What pulling and importing have in common.
struct ImageJob {
  const ImageStore& store;
  ImageReference name;
  Platform platform = Platform::native();
  uint64_t most_bytes = kDefaultImageBytes;
  Progress progress = [](std::string_view, uint64_t, uint64_t) { return Result<>(); };
  bool is_for_dockerfile = false;  // which has chosen the name, and so the registry
};

struct AddedImage {
  ImageRecord record;
  bool was_there = false;
};

// Gives a layer's file, by its position.
using LayerOpener = std::function<Result<Fd>(size_t index)>;

// Unpacks the layers that a configuration calls for, checks each against it, and stores the image
// under the job's name. A layer that is stored already is not opened. `blobs` has each layer's
// archive, whose digest is empty where the source does not give it.
Result<AddedImage> assemble_image(const ImageJob& job, const ImageDraft& draft,
                                  const std::string& config, const std::vector<Descriptor>& blobs,
                                  const LayerOpener& open_layer);

// Stores the tree at a path in the draft as an image that has no configuration.
Result<AddedImage> finish_plain_image(const ImageJob& job, const ImageDraft& draft,
                                      const std::string& path, const std::string& digest,
                                      const OwnerList& owners);

// What a record has from the configuration, whose document is `text`.
ImageRecord record_of(const ImageConfig& config, const std::string& text);

}  // namespace redoubt::image
