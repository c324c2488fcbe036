#include "image/unpack/blob_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/crypto.h"
#include "image/layer_store.h"
#include "image/reference.h"
#include "image/unpack/byte_source.h"

namespace redoubt::image {
namespace {

Result<std::string> start_of(int fd) {
  std::string start(16, '\0');
  const ssize_t size = pread(fd, start.data(), start.size(), 0);
  TRY(check(size, "cannot read an archive"));
  start.resize(size);
  return start;
}

}  // namespace

BlobSource file_source(int fd, const Progress& progress, std::string step) {
  return [fd, &progress, step = std::move(step)](const ByteSink& sink) -> Result<> {
    const auto total = static_cast<uint64_t>(TRY(file_status(fd)).st_size);
    TRY(check(lseek(fd, 0, SEEK_SET), "cannot read an archive"));
    uint64_t done = 0;
    return drain(read_pieces(fd, [&](std::string_view piece) -> Result<> {
      if (!piece.empty()) TRY(sink(piece));
      return progress(step, done += piece.size(), total);
    }));
  };
}

Result<Descriptor> write_blob(int fd, Compression compression, const BlobSource& source) {
  Sha256 sum;
  uint64_t size = 0;
  const ByteSink sink = TRY(compress(compression, [&](std::string_view bytes) {
    sum.add(bytes);
    size += bytes.size();
    return or_fix(write_all(fd, bytes), "check that the disk has room");
  }));
  TRY(source([&](std::string_view bytes) { return bytes.empty() ? Result<>() : sink(bytes); }));
  TRY(sink({}));
  return Descriptor{concat(kDigestPrefix, sum.finish_hex()), size};
}

Result<Descriptor> store_blob(const Directory& layer, int archive, UnpackBudget& budget,
                              const Progress& progress) {
  const Fd blob = TRY(layer.open_file(kBlobName, O_WRONLY | O_CREAT | O_EXCL, 0600));
  const bool is_plain = !is_compressed(TRY(start_of(archive)));
  return write_blob(
      blob.get(), is_plain ? Compression::kZstd : Compression::kNone, [&](const ByteSink& sink) {
        return file_source(archive, progress, "storing")([&](std::string_view bytes) -> Result<> {
          TRY(budget.spend(bytes.size()));
          return sink(bytes);
        });
      });
}

Result<bool> is_gzip_file(int fd) {
  return TRY(start_of(fd)).starts_with("\x1f\x8b");
}

}  // namespace redoubt::image
