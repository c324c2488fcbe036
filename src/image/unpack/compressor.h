#pragma once

#include <functional>
#include <memory>

#include "base/result.h"

namespace redoubt::image {

using ByteSink = std::function<Result<>(std::string_view bytes)>;

enum class Compression : uint8_t { kNone, kZstd, kGzip };

// Gives a sink that passes its bytes on to `next`, compressed. An empty piece ends the stream. The
// same bytes always give the same result.
Result<ByteSink> compress(Compression compression, ByteSink next);

}  // namespace redoubt::image
