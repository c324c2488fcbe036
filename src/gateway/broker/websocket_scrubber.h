#pragma once

#include "gateway/broker/scrubber.h"
#include "net/websocket_header.h"

namespace redoubt::gateway {

// Scrubs the messages that a WebSocket server sends, even across their fragments. A frame keeps its
// shape unless it is long, or a part of its message has to be buffered.
class WebSocketScrubber {
 public:
  explicit WebSocketScrubber(Scrubber scrubber) : scrubber_(std::move(scrubber)) {}

  // Fails at a frame that is masked, compressed or otherwise not plain.
  Result<std::string> pass(std::string_view bytes);

 private:
  std::string take_payload();

  Scrubber scrubber_;
  net::WebSocketHeaderReader headers_;
  bool is_in_frame_ = false;
  uint8_t first_byte_ = 0;
  uint64_t left_ = 0;
  std::string payload_;
};

}  // namespace redoubt::gateway
