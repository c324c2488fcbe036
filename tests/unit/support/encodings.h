#pragma once

#include <string>
#include <string_view>

#include "base/unicode.h"

namespace redoubt {

constexpr const char* kByteOrderMark = "\xef\xbb\xbf";

// UTF-8 with no character above U+FFFF, as little-endian UTF-16 (`width` 2) or UTF-32 (4).
inline std::string little_endian(std::string_view text, size_t width) {
  std::string bytes;
  while (!text.empty()) {
    const CodePoint point = next_code_point(text);
    for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(point.value >> (8 * i));
    text.remove_prefix(point.length);
  }
  return bytes;
}

}  // namespace redoubt
