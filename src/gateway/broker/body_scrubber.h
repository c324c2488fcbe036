#pragma once

#include "gateway/broker/scrubber.h"

namespace redoubt::gateway {

// Scrubs a body, and flushes its buffer when what has arrived ends with a whole message.
class BodyScrubber {
 public:
  enum class Format : uint8_t {
    kLines,      // and anything else that has no messages
    kEnvelopes,  // gRPC's and Connect's: a byte of flags, and a length
    kAwsEvents,  // a length that counts itself
  };
  static Format format_of(const net::Headers& headers);

  BodyScrubber(Scrubber scrubber, Format format)
      : scrubber_(std::move(scrubber)), format_(format) {}

  // Fails at a message that is compressed on its own.
  Result<std::string> pass(std::string_view piece);
  std::string finish() { return scrubber_.finish(); }

 private:
  Result<> begin_message();

  Scrubber scrubber_;
  Format format_;
  std::string prefix_;
  uint64_t left_ = 0;  // of the message
};

}  // namespace redoubt::gateway
