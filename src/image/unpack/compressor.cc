#include "image/unpack/compressor.h"

#include <zlib.h>
#include <zstd.h>

#include "base/file.h"

namespace redoubt::image {
namespace {

constexpr size_t kOutputBytes = 128 * kKiB;

// The fastest level, since a running sandbox is frozen while its snapshot is packed.
Result<ByteSink> zstd_sink(ByteSink next) {
  const std::shared_ptr<ZSTD_CCtx> state(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!state) return fail_with_errno(ENOMEM, "cannot compress");
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_compressionLevel, 1);
  return [state, next = std::move(next),
          buffer = std::string(kOutputBytes, '\0')](std::string_view bytes) mutable -> Result<> {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (size_t left = 1; bytes.empty() ? left > 0 : input.pos < input.size;) {
      ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
      left = ZSTD_compressStream2(state.get(), &output, &input,
                                  bytes.empty() ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0)
        return fail(concat("cannot compress: ", ZSTD_getErrorName(left)));
      if (output.pos > 0) TRY(next({buffer.data(), output.pos}));
    }
    return {};
  };
}

Result<ByteSink> gzip_sink(ByteSink next) {
  constexpr int kLevel = 4;
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  const std::shared_ptr<z_stream> state(new z_stream(), [](z_stream* stream) {
    deflateEnd(stream);
    delete stream;
  });
  if (deflateInit2(state.get(), kLevel, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return fail_with_errno(ENOMEM, "cannot compress");
  return [state, next = std::move(next),
          buffer = std::string(kOutputBytes, '\0')](std::string_view bytes) mutable -> Result<> {
    state->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    state->avail_in = static_cast<uInt>(bytes.size());
    for (state->avail_out = 0; state->avail_out == 0;) {
      state->next_out = reinterpret_cast<Bytef*>(buffer.data());
      state->avail_out = static_cast<uInt>(buffer.size());
      deflate(state.get(), bytes.empty() ? Z_FINISH : Z_NO_FLUSH);
      if (const size_t size = buffer.size() - state->avail_out) TRY(next({buffer.data(), size}));
    }
    return {};
  };
}

}  // namespace

Result<ByteSink> compress(Compression compression, ByteSink next) {
  if (compression == Compression::kNone) return next;
  return compression == Compression::kZstd ? zstd_sink(std::move(next))
                                           : gzip_sink(std::move(next));
}

}  // namespace redoubt::image
