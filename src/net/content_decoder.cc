#include "net/content_decoder.h"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

namespace redoubt::net {
namespace {

class ZlibDecoder final : public ContentDecoder {
 public:
  explicit ZlibDecoder(bool may_be_raw) : may_be_raw_(may_be_raw) {}
  ~ZlibDecoder() override { inflateEnd(&stream_); }

 private:
  std::optional<Step> step(std::string_view input, char* output, size_t room) override {
    if (!is_started_) {
      if (input.empty()) return Step{.is_at_end = true};
      // Many servers send "deflate" without the wrapper that it should have.
      const bool is_raw = may_be_raw_ && (input[0] & 0x8f) != Z_DEFLATED;
      constexpr int kEitherWrapper = 32;
      inflateEnd(&stream_);
      if (inflateInit2(&stream_, is_raw ? -MAX_WBITS : MAX_WBITS + kEitherWrapper) != Z_OK)
        return std::nullopt;
    }
    input = input.substr(0, UINT32_MAX);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output);
    stream_.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream_, Z_SYNC_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return std::nullopt;
    // A gzip file may have several members.
    is_started_ = status != Z_STREAM_END;
    return Step{input.size() - stream_.avail_in, room - stream_.avail_out, !is_started_};
  }

  z_stream stream_{};
  bool may_be_raw_;
  bool is_started_ = false;
};

class BrotliDecoder final : public ContentDecoder {
 public:
  ~BrotliDecoder() override { BrotliDecoderDestroyInstance(state_); }

 private:
  std::optional<Step> step(std::string_view input, char* output, size_t room) override {
    if (state_ == nullptr) return std::nullopt;
    const auto* next_in = reinterpret_cast<const uint8_t*>(input.data());
    auto* next_out = reinterpret_cast<uint8_t*>(output);
    size_t unused = input.size();
    size_t room_left = room;
    const auto status =
        BrotliDecoderDecompressStream(state_, &unused, &next_in, &room_left, &next_out, nullptr);
    if (status == BROTLI_DECODER_RESULT_ERROR) return std::nullopt;
    return Step{input.size() - unused, room - room_left, status == BROTLI_DECODER_RESULT_SUCCESS};
  }

  BrotliDecoderState* state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class ZstdDecoder final : public ContentDecoder {
 public:
  ZstdDecoder() {
    // 8 MiB is the most that HTTP allows.
    if (context_ != nullptr) ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, 23);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

 private:
  std::optional<Step> step(std::string_view input, char* output, size_t room) override {
    if (context_ == nullptr) return std::nullopt;
    // It counts calls that get nowhere as a fault.
    if (input.empty() && !has_more_) return Step();
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output, room, 0};
    const size_t status = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_isError(status) != 0) return std::nullopt;
    has_more_ = out.pos == room;
    return Step{in.pos, out.pos, status == 0};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
  bool has_more_ = false;
};

}  // namespace

Result<std::unique_ptr<ContentDecoder>> ContentDecoder::create(Strings codings) {
  std::erase(codings, "identity");
  const std::string coding = join(codings, ", ");
  if (coding.empty()) return nullptr;
  if (coding == "gzip" || coding == "x-gzip" || coding == "deflate")
    return std::make_unique<ZlibDecoder>(coding == "deflate");
  if (coding == "br") return std::make_unique<BrotliDecoder>();
  if (coding == "zstd") return std::make_unique<ZstdDecoder>();
  return fail("its Content-Encoding is not one of gzip, deflate, br and zstd");
}

Result<std::string_view> ContentDecoder::decode(std::string_view& input) {
  while (true) {
    const std::optional<Step> taken = step(input, piece_.data(), piece_.size());
    const bool is_stuck = taken && taken->used == 0 && taken->made == 0;
    if (!taken || (is_stuck && !input.empty())) return fail("its compressed data is damaged");
    if (is_stuck) return std::string_view();
    input.remove_prefix(taken->used);
    is_at_end_ = taken->is_at_end;
    if (taken->made > 0) return std::string_view(piece_).substr(0, taken->made);
  }
}

Result<> ContentDecoder::finish() const {
  if (!is_at_end_) return fail("its compressed data is cut short");
  return {};
}

}  // namespace redoubt::net
