#include "gateway/broker/websocket_scrubber.h"

namespace redoubt::gateway {
namespace {

constexpr uint8_t kFinal = net::WebSocketHeader::kFinal;
constexpr size_t kMaxFragment = size_t{1} << 18;

std::string make_fragment(uint8_t first_byte, std::string_view payload) {
  std::string frame(1, static_cast<char>(first_byte));
  int length_bytes = 1;
  if (payload.size() >= net::WebSocketHeader::kTwoByteLength) {
    length_bytes = payload.size() > UINT16_MAX ? 8 : 2;
    frame += static_cast<char>(length_bytes == 8 ? net::WebSocketHeader::kEightByteLength
                                                 : net::WebSocketHeader::kTwoByteLength);
  }
  while (length_bytes-- > 0) frame += static_cast<char>(payload.size() >> (8 * length_bytes));
  return frame += payload;
}

}  // namespace

std::string WebSocketScrubber::take_payload() {
  const std::string payload = std::exchange(payload_, {});
  is_in_frame_ = left_ > 0;
  if ((first_byte_ & net::WebSocketHeader::kControl) != 0)
    return make_fragment(first_byte_, scrubber_.scrub(payload));
  const bool ends_message = left_ == 0 && (first_byte_ & kFinal) != 0;
  std::string passed = scrubber_.pass(payload);
  if (ends_message) passed += scrubber_.finish();
  const uint8_t opcode = first_byte_ & ~kFinal & 0xff;
  // What follows of this frame is a continuation.
  first_byte_ &= kFinal;
  return make_fragment(ends_message ? opcode | kFinal : opcode, passed);
}

Result<std::string> WebSocketScrubber::pass(std::string_view bytes) {
  std::string out;
  while (!bytes.empty()) {
    if (is_in_frame_) {
      const std::string_view part =
          bytes.substr(0, std::min<uint64_t>(left_, kMaxFragment - payload_.size()));
      bytes.remove_prefix(part.size());
      left_ -= part.size();
      payload_ += part;
    } else if (const auto header = headers_.read(bytes)) {
      if (!header->is_plain) return fail("a WebSocket frame cannot be checked for secrets");
      first_byte_ = header->first_byte;
      left_ = header->length;
      is_in_frame_ = true;
    }
    if (is_in_frame_ && (left_ == 0 || payload_.size() == kMaxFragment)) out += take_payload();
  }
  return out;
}

}  // namespace redoubt::gateway
