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
  Progress progress;
};

struct AddedImage {
  ImageRecord record;
  bool was_there = false;
};

// Gives a layer's file, by its position.
using LayerOpener = std::function<Result<Fd>(size_t index)>;

// Unpacks the layers that a configuration calls for, checks each against it, and stores the image
// under the job's name. An image that is stored already only gets the name.
Result<AddedImage> assemble_image(const ImageJob& job, const ImageDraft& draft,
                                  const std::string& config, size_t layer_count,
                                  const LayerOpener& open_layer);

// Stores what is in the draft's root.
Result<AddedImage> finish_image(const ImageJob& job, const ImageDraft& draft, ImageRecord record);

}  // namespace redoubt::image
