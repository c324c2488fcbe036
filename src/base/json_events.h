#pragma once

#include "base/json.h"

namespace redoubt {

// What the strings of a JSON text stand for.
enum class JsonStrings : uint8_t {
  // Any bytes, in the encoding that base/json.h describes. Deceptive characters are escaped.
  kBytes,
  // Unicode text, as other programs have it: the characters U+EF80 to U+EFFF are themselves.
  kUnicode,
};

// A document as a series of events, which the parser produces and the writer consumes.
class JsonHandler {
 public:
  JsonHandler() = default;
  JsonHandler(const JsonHandler&) = delete;
  JsonHandler& operator=(const JsonHandler&) = delete;
  virtual ~JsonHandler() = default;

  virtual void key(std::string_view name) = 0;
  // A null too. The text is as JsonValue::scalar() has it.
  virtual void scalar(JsonValue::Type type, std::string_view text) = 0;
  // An array or an object.
  virtual void open(JsonValue::Type type) = 0;
  virtual void close(JsonValue::Type type) = 0;
};

// The characters U+EF80 to U+EFFF stand for the bytes 0x80 to 0xff.
constexpr char32_t kByteEscapes = 0xef00;

constexpr bool is_byte_escape(char32_t value) {
  return value >= kByteEscapes + 0x80 && value <= kByteEscapes + 0xff;
}

}  // namespace redoubt
