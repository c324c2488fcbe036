#pragma once

#include <memory>

#include "ipc/gateway_messages.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// Turns real values back into their placeholders. What it puts in has the length of what it takes
// out, so lengths that a message declares stay true.
class Scrubber {
 public:
  Scrubber() = default;
  // Each value, as it is and as JSON, a URL, hex or base64 would spell it.
  explicit Scrubber(const std::vector<gateway_protocol::Credential>& credentials);

  // Something that was made from a value and sent, and what the sandbox had in its place.
  void add(std::string_view sent, std::string_view known_inside);

  bool is_needed() const { return swaps_ != nullptr; }
  size_t longest() const;
  std::string scrub(std::string text) const;
  void scrub(net::Headers& headers) const;

  // For a stream. The end of an unfinished line is buffered, whatever it says, so that timing
  // tells nothing of a secret and a complete event is never late.
  std::string pass(std::string_view piece);
  // At the end of a message, which no value spans.
  std::string finish() { return std::exchange(buffered_, {}); }

 private:
  struct Swaps;
  void scrub_in_place(std::string& text) const;

  std::shared_ptr<Swaps> swaps_;  // copies share them until one adds to them
  std::string buffered_;
};

// Spelling the values out takes longer than relaying a small reply, so the latest are kept.
class ScrubberCache {
 public:
  Scrubber for_credentials(const std::vector<gateway_protocol::Credential>& credentials);

 private:
  std::vector<std::pair<std::vector<gateway_protocol::Credential>, Scrubber>> kept_;
};

}  // namespace redoubt::gateway
