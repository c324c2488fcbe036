#pragma once

#include "gateway/broker/body_scrubber.h"
#include "gateway/broker/wide_range.h"
#include "net/content_decoder.h"

namespace redoubt::gateway {

// What is to be done with the reply to one request.
struct ReplyRules {
  Scrubber scrubber;
  bool carries_secret = false;
  bool keeps_cookies = true;
  // The body of a success is a stored file, which has to arrive with the encoding that it has.
  bool is_stored_file = false;
  std::optional<WideRange> range;
};

// Takes real values out of one reply. It does no I/O, and nothing at all where there are none.
class ReplyFilter {
 public:
  explicit ReplyFilter(const ReplyRules& rules) : rules_(rules), range_(rules.range) {}

  Result<> take_head(net::MessageHead& head);
  // Takes what it uses from `input`. What it gives is valid until the next call, and is nothing
  // once all of the input has been passed.
  Result<std::optional<std::string_view>> pass(std::string_view& input);
  // At the end of the body: what was still buffered.
  Result<std::string_view> finish();

 private:
  Result<> plan_body(net::MessageHead& head);
  std::string_view release(std::string scrubbed);

  const ReplyRules& rules_;
  std::optional<WideRange> range_;
  std::unique_ptr<net::ContentDecoder> decoder_;
  std::optional<BodyScrubber> scrubber_;
  std::string released_;
};

}  // namespace redoubt::gateway
