// The decompressor reads one archive, sends its bytes to the parent uncompressed, and exits. It is
// apart from the extractor so that the parent can hash what passes between them. It can open
// nothing.
#include "confine/worker.h"
#include "image/unpack/byte_source.h"
#include "image/unpack/protocol.h"
#include "image/unpack/workers.h"

namespace redoubt::image {
namespace {

Result<> serve_decompressor(ipc::Channel& parent) {
  TRY(confine::confine_worker({.memory_bytes = kWorkerMemory, .file_bytes = 0}));
  uint64_t input_read = 0;
  const auto on_read = [&](std::string_view piece) {
    input_read += piece.size();
    return tell(parent, Decompressed{.input_read = input_read});
  };
  const ByteSource plain = TRY(decompress(read_pieces(kGivenFd, on_read)));
  while (true) {
    const std::string_view piece = TRY(plain());
    TRY(tell(parent, Decompressed{input_read, std::string(piece), piece.empty()}));
    if (piece.empty()) return {};
  }
}

}  // namespace

int run_decompressor() {
  return run_worker("redoubt-inflate", serve_decompressor);
}

}  // namespace redoubt::image
