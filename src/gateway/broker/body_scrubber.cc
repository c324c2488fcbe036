#include "gateway/broker/body_scrubber.h"

namespace redoubt::gateway {

BodyScrubber::Format BodyScrubber::format_of(const net::Headers& headers) {
  const std::string type = join(headers.tokens("content-type"), "");
  if (type.starts_with("application/vnd.amazon.eventstream")) return Format::kAwsEvents;
  const bool is_grpc =
      type.starts_with("application/grpc") && !type.starts_with("application/grpc-web-text");
  return is_grpc || type.starts_with("application/connect+") ? Format::kEnvelopes : Format::kLines;
}

Result<> BodyScrubber::begin_message() {
  const std::string prefix = std::exchange(prefix_, {});
  for (const char byte : prefix.substr(prefix.size() - 4))
    left_ = (left_ << 8) | static_cast<uint8_t>(byte);
  if (format_ == Format::kAwsEvents) left_ -= std::min<uint64_t>(left_, 4);
  if (format_ == Format::kEnvelopes && (prefix[0] & 1) != 0)
    return fail("a message of it is compressed");
  return {};
}

Result<std::string> BodyScrubber::pass(std::string_view piece) {
  if (format_ == Format::kLines) return scrubber_.pass(piece);
  const size_t prefix_size = format_ == Format::kEnvelopes ? 5 : 4;
  // All that has arrived is scrubbed as one, whatever it says of where its messages end.
  std::string out = scrubber_.pass(piece);
  while (!piece.empty()) {
    const std::string_view part = piece.substr(0, left_ > 0 ? left_ : prefix_size - prefix_.size());
    piece.remove_prefix(part.size());
    if (left_ > 0) {
      left_ -= part.size();
    } else if (prefix_ += part; prefix_.size() == prefix_size) {
      TRY(begin_message());
    }
  }
  if (left_ == 0 && prefix_.empty()) out += scrubber_.finish();
  return out;
}

}  // namespace redoubt::gateway
