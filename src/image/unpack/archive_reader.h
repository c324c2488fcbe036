#pragma once

#include <memory>
#include <optional>

#include "image/entry.h"
#include "image/unpack/byte_source.h"

struct archive;

namespace redoubt::image {

// libarchive, for reading only: it is never asked to write a file.
class ArchiveReader {
 public:
  enum class Format : uint8_t {
    kTar,
    kCompressed,  // zstd, xz or bzip2, as one entry
  };

  static Result<std::unique_ptr<ArchiveReader>> open(Format format, ByteSource source);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  // Nothing after the last.
  Result<std::optional<LayerEntry>> next_entry();
  Result<FilePiece> next_piece();

 private:
  explicit ArchiveReader(ByteSource source);
  Failure failure() const;

  ByteSource source_;
  std::optional<Error> source_error_;
  archive* archive_;
};

}  // namespace redoubt::image
