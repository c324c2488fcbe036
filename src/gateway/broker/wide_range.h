#pragma once

#include <optional>

#include "base/result.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// A range of a reply could begin or end within a secret, which no scrubber would then know. So the
// server is asked for a margin on either side, and that is cut off once it has been scrubbed.
class WideRange {
 public:
  // Rewrites the request's Range. One of any other form than a single range of bytes is removed.
  static std::optional<WideRange> widen(net::MessageHead& request, uint64_t margin);

  // Rewrites the head of a 206 as the answer to what the client asked.
  Result<> narrow(net::MessageHead& reply);
  // What the client is to get of the next piece of the body.
  std::string_view cut_margins(std::string_view piece);

 private:
  std::optional<uint64_t> first_;
  std::optional<uint64_t> last_;  // without `first_`, a number of bytes at the end
  uint64_t to_skip_ = 0;
  uint64_t to_keep_ = UINT64_MAX;
};

}  // namespace redoubt::gateway
