#pragma once

#include "base/directory.h"
#include "image/unpack/progress.h"
#include "image/unpack/worker_link.h"

namespace redoubt::image {

// Has an extractor lay layers over one tree. The tree may change for as long as this lives.
//
// The digests are computed here, of the very bytes that the extractor is sent. So an extractor that
// a layer has subverted cannot pass its tree off as that of other layers.
class Unpacker {
 public:
  // `most_bytes` is for all layers together.
  static Result<Unpacker> start(const Directory& root, uint64_t most_bytes,
                                const Progress& progress);

  // A tar archive, compressed or not. Gives the digest of the decompressed archive.
  Result<std::string> add_archive(int fd, const std::string& step);
  // A tree, without what is mounted in it. Gives a digest of its content.
  Result<std::string> add_directory(const Directory& source);

 private:
  Unpacker(confine::Worker extractor, const Progress& progress)
      : extractor_(std::move(extractor)), progress_(progress) {}

  WorkerLink extractor_;
  const Progress& progress_;
};

}  // namespace redoubt::image
