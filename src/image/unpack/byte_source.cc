#include "image/unpack/byte_source.h"

#include <poll.h>

#include <memory>

#include "base/file.h"
#include "image/unpack/archive_reader.h"
#include "net/content_decoder.h"

namespace redoubt::image {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestMagic = 10;

// libarchive does not check gzip's checksum, and zlib does.
Result<ByteSource> gunzip(ByteSource source) {
  return [source = std::move(source), input = std::string_view(),
          decoder = std::shared_ptr(TRY(net::ContentDecoder::create({"gzip"}))),
          is_padded = false]() mutable -> Result<std::string_view> {
    while (true) {
      // tar fills its last block with zeros where it writes to a device or a pipe.
      const bool is_zeros = input.find_first_not_of('\0') == std::string_view::npos;
      if (is_padded && !is_zeros) return fail("its compressed data is damaged");
      is_padded = is_padded || (!input.empty() && input[0] == '\0' && decoder->finish());
      if (is_padded && !is_zeros) continue;
      const std::string_view piece = is_padded ? ""sv : TRY(decoder->decode(input));
      if (!piece.empty()) return piece;
      input = TRY(source());
      if (input.empty()) return decoder->finish().map([] { return std::string_view(); });
    }
  };
}

bool is_for_libarchive(std::string_view start) {
  const bool is_skippable_zstd_frame = start.size() >= 4 && start.substr(1, 3) == "\x2a\x4d\x18";
  const bool is_bzip2 = start.starts_with("BZh") && has_text(start.substr(0, 10), "1AY&SY");
  return start.starts_with("\x28\xb5\x2f\xfd") || is_skippable_zstd_frame ||
         start.starts_with("\xfd\x37zXZ\0"sv) || is_bzip2;
}

}  // namespace

ByteSource read_pieces(int fd, std::function<Result<>(std::string_view)> on_read) {
  return [fd, on_read = std::move(on_read),
          buffer = std::make_shared<std::string>(128 * kKiB, '\0')]() -> Result<std::string_view> {
    while (!wait_for(fd, POLLIN, 100)) TRY(on_read({}));
    const std::string_view piece(buffer->data(),
                                 TRY(read_some(fd, buffer->data(), buffer->size())));
    TRY(on_read(piece));
    return piece;
  };
}

bool is_compressed(std::string_view start) {
  return start.starts_with("\x1f\x8b") || is_for_libarchive(start);
}

Result<ByteSource> decompress(ByteSource source) {
  const auto start = std::make_shared<std::string>();
  while (start->size() < kLongestMagic) {
    const std::string_view piece = TRY(source());
    if (piece.empty()) break;
    *start += piece;
  }
  ByteSource whole = [start, source = std::move(source), is_first = true]() mutable {
    return std::exchange(is_first, false) ? Result<std::string_view>(*start) : source();
  };
  if (start->starts_with("\x1f\x8b")) return gunzip(std::move(whole));
  if (!is_for_libarchive(*start)) return whole;
  const std::shared_ptr reader =
      TRY(ArchiveReader::open(ArchiveReader::Format::kCompressed, std::move(whole)));
  TRY(reader->next_entry());
  return [reader] { return reader->next_piece().map(&FilePiece::bytes); };
}

Result<> drain(const ByteSource& source) {
  while (!TRY(source()).empty()) {
  }
  return {};
}

}  // namespace redoubt::image
