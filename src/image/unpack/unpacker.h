#pragma once

#include "image/unpack/layer_marks.h"
#include "image/unpack/progress.h"

// Has an extractor fill one tree. The extractor is dead when these return.
//
// The digests are computed here, of the very bytes that the extractor is sent. So an extractor that
// a layer has subverted cannot pass its tree off as that of another layer.
namespace redoubt::image {

struct Extraction {
  const Directory& tree;
  LayerStack lower;  // what the tree will lie over
  // For all layers of the image together, and what those before this one took.
  uint64_t most_bytes = 0;
  uint64_t spent = 0;
  const Progress& progress;
};

struct Extracted {
  std::string digest;
  LayerMarks marks;
  uint64_t spent = 0;
};

// A tar archive, compressed or not. The digest is that of the decompressed archive.
Result<Extracted> extract_archive(const Extraction& extraction, int fd, const std::string& step);
// A tree, without what is mounted in it. The digest is of its content.
Result<Extracted> extract_directory(const Extraction& extraction, const Directory& source);

// Sends an archive to a sink, decompressed by a worker.
Result<> decompress_archive(int fd, const std::function<Result<>(std::string_view)>& sink,
                            const Progress& progress, const std::string& step);

}  // namespace redoubt::image
