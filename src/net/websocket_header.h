#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redoubt::net {

struct WebSocketHeader {
  static constexpr uint8_t kFinal = 0x80;
  static constexpr uint8_t kControl = 0x08;
  static constexpr uint8_t kTwoByteLength = 126;
  static constexpr uint8_t kEightByteLength = 127;

  uint8_t first_byte = 0;
  uint64_t length = 0;
  bool is_plain = true;  // not masked, compressed or malformed

  bool is_final() const { return (first_byte & kFinal) != 0; }
  bool is_control() const { return (first_byte & kControl) != 0; }
};

// Reads the headers of the frames that a server sends, as their bytes come.
class WebSocketHeaderReader {
 public:
  // Consumes what it parses from `bytes`. Returns nullopt if it needs more.
  std::optional<WebSocketHeader> read(std::string_view& bytes);

 private:
  size_t header_size() const;

  std::string header_;
};

}  // namespace redoubt::net
