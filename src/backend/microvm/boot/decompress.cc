#include "backend/microvm/boot/decompress.h"

#include <archive.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <span>

#include "base/file.h"

namespace redoubt::backend {
namespace {

constexpr size_t kLargest = 256 * kMiB;

// Each gives the size of the result, or 0.
size_t from_gzip(std::string_view bytes, std::span<char> room) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data())),
                  .avail_in = static_cast<uInt>(bytes.size()),
                  .next_out = reinterpret_cast<Bytef*>(room.data()),
                  .avail_out = static_cast<uInt>(room.size())};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) return 0;
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  return is_whole ? stream.total_out : 0;
}

size_t from_xz(std::string_view bytes, std::span<char> room) {
  uint64_t memory = kLargest;
  size_t taken = 0;
  size_t size = 0;
  const lzma_ret status = lzma_stream_buffer_decode(
      &memory, 0, nullptr, reinterpret_cast<const uint8_t*>(bytes.data()), &taken, bytes.size(),
      reinterpret_cast<uint8_t*>(room.data()), &size, room.size());
  return status == LZMA_OK ? size : 0;
}

size_t from_zstd(std::string_view bytes, std::span<char> room) {
  const size_t frame = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  if (ZSTD_isError(frame) != 0) return 0;
  const size_t size = ZSTD_decompress(room.data(), room.size(), bytes.data(), frame);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

// liblz4 has no call for this format.
size_t from_legacy_lz4(std::string_view bytes, std::span<char> room) {
  // The kernel's build appends the size of the whole.
  bytes.remove_suffix(sizeof(uint32_t));
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  archive_entry* entry = nullptr;
  if (!reader || archive_read_support_filter_lz4(reader.get()) != ARCHIVE_OK ||
      archive_read_support_format_raw(reader.get()) != ARCHIVE_OK ||
      archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK ||
      archive_filter_code(reader.get(), 0) != ARCHIVE_FILTER_LZ4 ||
      archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK) {
    return 0;
  }
  const la_ssize_t size = archive_read_data(reader.get(), room.data(), room.size());
  return size > 0 && static_cast<size_t>(size) < room.size() ? size : 0;
}

}  // namespace

Result<std::string> decompress_kernel_file(std::string_view bytes) {
  using Decoder = size_t (*)(std::string_view, std::span<char>);
  constexpr std::pair<std::string_view, Decoder> kFormats[] = {
      {"\x1f\x8b", from_gzip},
      {"\xfd\x37\x7a\x58\x5a", from_xz},
      {"\x28\xb5\x2f\xfd", from_zstd},
      {"\x02\x21\x4c\x18", from_legacy_lz4}};
  for (const auto& [magic, decoder] : kFormats) {
    if (!bytes.starts_with(magic)) continue;
    const auto room = std::make_unique_for_overwrite<char[]>(kLargest);
    const size_t size = decoder(bytes, {room.get(), kLargest});
    if (size == 0) return fail("it is damaged, or larger than 256 MiB");
    return std::string(room.get(), size);
  }
  return fail_with_errno(ENOTSUP, "its compression is unknown");
}

}  // namespace redoubt::backend
