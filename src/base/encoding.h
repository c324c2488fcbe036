#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// The one place where a file's bytes become text. Only a byte-order mark picks the encoding.
namespace redoubt {

// What to do with bytes that are not UTF-8, in a file that has no mark. Formats such as PEM, INI
// and .env have no encoding, and their own programs accept any byte in a comment.
enum class InvalidUtf8 : uint8_t { kRefuse, kKeep };

// Why bytes are not text. It quotes none of them, since they may be a secret.
struct EncodingFault {
  size_t line = 0;
  std::string message;
  std::string fix;
};

// Returns UTF-8 with no mark, no NUL and LF line endings. `file` is for the error; it is empty
// where the bytes are not a file's.
Result<std::string> decode_text(std::string_view bytes, std::string_view file = {},
                                InvalidUtf8 invalid = InvalidUtf8::kRefuse);
// As decode_text, for a caller that reports the line by itself.
tl::expected<std::string, EncodingFault> text_or_fault(std::string_view bytes,
                                                       std::string_view file, InvalidUtf8 invalid);

// For a search that must miss nothing in bytes that decode_text refuses: returns the bytes decoded
// as UTF-8, and as UTF-16 and UTF-32 in each byte order. A result may contain NULs. One with no
// ASCII is left out.
Strings all_readings(std::string_view bytes);

}  // namespace redoubt
