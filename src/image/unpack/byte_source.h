#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"

namespace redoubt::image {

// Gives the next piece of a stream, which is valid until the next call and empty at the end.
using ByteSource = std::function<Result<std::string_view>()>;

// From the descriptor's offset on. `on_read` hears of each piece, and now and then of a wait.
ByteSource read_pieces(int fd, std::function<Result<>(std::string_view piece)> on_read);

// Whether a stream that begins so is one that `decompress` changes.
bool is_compressed(std::string_view start);

// Undoes gzip, zstd, xz or bzip2, whichever the stream begins with, if any.
Result<ByteSource> decompress(ByteSource source);

Result<> drain(const ByteSource& source);

}  // namespace redoubt::image
