#pragma once

#include <map>
#include <memory>
#include <optional>

#include "image/layer_stack.h"
#include "image/unpack/compressor.h"

struct archive;

namespace redoubt::image {

// Writes a tar archive. The same entries always give the same bytes.
class ArchiveWriter {
 public:
  using Compression = image::Compression;

  // The descriptor outlives it.
  static Result<std::unique_ptr<ArchiveWriter>> open(int fd, Compression compression);
  // The sink gets an empty piece at the end.
  static Result<std::unique_ptr<ArchiveWriter>> open(ByteSink sink);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  // A file's size is that of `content`. Paths are relative.
  Result<> add(LayerEntry entry, std::string_view content = {});
  // Reads `entry.size` bytes from the start of the file.
  Result<> add_file(const LayerEntry& entry, int fd);
  // Holes are filled with zeros.
  Result<> add_pieces(const LayerEntry& entry, const FileContent& content);
  // Adds what `stack` has found as `entry`. A further name of a file becomes a hard link.
  Result<> add_found(const LayerStack& stack, const LayerStack::Found& found, LayerEntry entry);
  Result<> add_whiteout(const std::string& path);
  Result<> finish();

 private:
  explicit ArchiveWriter(ByteSink sink);
  Result<> add_header(const LayerEntry& entry);
  Result<> add_bytes(std::string_view bytes);
  Failure failure() const;

  ByteSink sink_;
  Result<> written_;
  std::string buffer_ = std::string(128 * kKiB, '\0');
  archive* archive_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

// May change an entry, whose path is relative to the tree. False leaves it out, with all beneath.
using EntryFilter = std::function<Result<bool>(LayerEntry& entry)>;

// Adds all that is in a tree, each directory before its entries, with `prefix` put before the
// paths after the filter. Sockets, FIFOs and devices are left out. For a host's directory, see
// LayerStack::add_tree.
Result<> add_tree(ArchiveWriter& writer, const LayerStack& tree, const std::string& prefix = {},
                  const EntryFilter& filter = {});

}  // namespace redoubt::image
