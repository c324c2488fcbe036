#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http_message.h"

namespace redoubt::net {

constexpr size_t kMaxHeadSize = 64 * size_t{1024};

// With the kind kHeadTooLarge.
Failure fail_head_too_large();

// Parses one HTTP/1 message from bytes as they come. It does no I/O.
class Http1Parser {
 public:
  enum class Expecting : uint8_t { kRequest, kResponse, kResponseWithoutBody };

  explicit Http1Parser(Expecting expecting);
  Http1Parser(Http1Parser&&) noexcept;
  Http1Parser& operator=(Http1Parser&&) noexcept;
  ~Http1Parser();

  // Gives how many bytes it used, which is 0 where it needs more. It stops at the end of the head
  // and after each piece of the body. A head that is too large is the error kHeadTooLarge.
  Result<size_t> feed(std::string_view bytes);
  Result<> feed_end_of_stream();

  bool has_head() const;
  bool is_done() const;
  MessageHead& head();
  // The piece that the last feed found. It points into the bytes that were fed.
  std::string_view take_body();
  const Headers& trailers() const;

  class Implementation;

 private:
  std::unique_ptr<Implementation> implementation_;
};

// The framing headers are written from `head.framing`, whatever the other headers say.
std::string serialize_head(const MessageHead& head);
std::string serialize_chunk(std::string_view bytes);
std::string serialize_last_chunk(const Headers& trailers);

}  // namespace redoubt::net
