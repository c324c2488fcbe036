#include "net/websocket_header.h"

#include <utility>

namespace redoubt::net {
namespace {

constexpr uint8_t kExtensionBits = 0x70;
constexpr uint8_t kMasked = 0x80;

}  // namespace

size_t WebSocketHeaderReader::header_size() const {
  const int length = header_.size() < 2 ? 0 : header_[1] & ~kMasked & 0xff;
  if (length == WebSocketHeader::kEightByteLength) return 10;
  return length == WebSocketHeader::kTwoByteLength ? 4 : 2;
}

std::optional<WebSocketHeader> WebSocketHeaderReader::read(std::string_view& bytes) {
  for (; header_.size() < header_size(); bytes.remove_prefix(1)) {
    if (bytes.empty()) return std::nullopt;
    header_ += bytes[0];
  }
  const std::string whole = std::exchange(header_, {});
  WebSocketHeader header{.first_byte = static_cast<uint8_t>(whole[0])};
  for (const char byte : whole.substr(whole.size() == 2 ? 1 : 2))
    header.length = (header.length << 8) | static_cast<uint8_t>(byte);
  header.is_plain = (header.first_byte & kExtensionBits) == 0 && (whole[1] & kMasked) == 0 &&
                    (!header.is_control() || header.length < WebSocketHeader::kTwoByteLength);
  return header;
}

}  // namespace redoubt::net
