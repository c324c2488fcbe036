#include "gateway/broker/reply_filter.h"

namespace redoubt::gateway {
namespace {

constexpr int kPartialContent = 206;

template <typename T>
Result<T> as_unreadable(Result<T> result) {
  return located(std::move(result), "the reply cannot be checked for secrets");
}

// They are of bytes that the client will not get.
void remove_checksums(net::Headers& headers) {
  for (const char* name : {"content-md5", "content-digest", "digest", "x-goog-hash"})
    headers.remove(name);
}

}  // namespace

Result<> ReplyFilter::take_head(net::MessageHead& head) {
  if (!rules_.scrubber.is_needed()) return {};
  rules_.scrubber.scrub(head.headers);
  head.reason = rules_.scrubber.scrub(std::move(head.reason));
  // A server may answer a token with a session, which is a credential too.
  if (!rules_.keeps_cookies) head.headers.remove("set-cookie");
  if (range_ && head.status == kPartialContent) {
    TRY(as_unreadable(range_->narrow(head)));
    remove_checksums(head.headers);
  }
  return head.framing == net::Framing::kNoBody ? Result<>() : plan_body(head);
}

Result<> ReplyFilter::plan_body(net::MessageHead& head) {
  const bool stays_encoded = rules_.is_stored_file && head.status / 100 == 2;
  auto decoder = as_unreadable(net::ContentDecoder::create(
      stays_encoded ? Strings() : head.headers.tokens("content-encoding")));
  if (!decoder && rules_.carries_secret) return Failure(decoder.error());
  scrubber_.emplace(rules_.scrubber, decoder && !stays_encoded
                                         ? BodyScrubber::format_of(head.headers)
                                         : BodyScrubber::Format::kLines);
  if (!decoder || !*decoder) return {};
  if (head.status == kPartialContent)
    return as_unreadable(Result<>(fail("it is a part of something compressed")));
  decoder_ = std::move(*decoder);
  head.headers.remove("content-encoding");
  remove_checksums(head.headers);
  head.framing = net::Framing::kChunked;
  return {};
}

std::string_view ReplyFilter::release(std::string scrubbed) {
  released_ = std::move(scrubbed);
  return range_ ? range_->cut_margins(released_) : released_;
}

Result<std::optional<std::string_view>> ReplyFilter::pass(std::string_view& input) {
  const std::string_view plain =
      decoder_ ? TRY(as_unreadable(decoder_->decode(input))) : std::exchange(input, {});
  if (plain.empty()) return std::nullopt;
  return scrubber_ ? release(TRY(as_unreadable(scrubber_->pass(plain)))) : plain;
}

Result<std::string_view> ReplyFilter::finish() {
  if (decoder_) TRY(as_unreadable(decoder_->finish()));
  return release(scrubber_ ? scrubber_->finish() : "");
}

}  // namespace redoubt::gateway
