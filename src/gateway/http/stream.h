#pragma once

#include "gateway/io/connection.h"

namespace redoubt::gateway {

// What one TLS record holds.
constexpr size_t kMaxGatheredSize = 16384;

// One request and its reply, in either version of HTTP, with the sandbox or with a server. One task
// may read while another writes. If it is destroyed before both are whole, the peer sees an error.
class HttpStream {
 public:
  HttpStream() = default;
  HttpStream(const HttpStream&) = delete;
  HttpStream& operator=(const HttpStream&) = delete;
  virtual ~HttpStream() = default;

  // The request; or the next head of the reply, which may have interim ones.
  virtual Task<Result<net::MessageHead>> read_head() = 0;
  // The next piece, valid until the next read. Empty at the end.
  virtual Task<Result<std::string_view>> read_body() = 0;
  // What is left of it will not be read, and so need not be kept.
  virtual void ignore_body() {}
  virtual bool has_read_all() const = 0;
  // Whether the next read_body is sure not to wait.
  virtual bool has_body_at_hand() const = 0;
  virtual const net::Headers& trailers() const = 0;

  // A final head without a body ends the message.
  virtual Task<Result<>> write_head(net::MessageHead head) = 0;
  virtual Task<Result<>> write_body(std::string_view piece) = 0;
  virtual Task<Result<>> write_end(const net::Headers& trailers) = 0;

  // From `gather` until `send_gathered`, small writes may be kept back, to go out as one.
  virtual void gather() = 0;
  virtual bool is_gathering() const = 0;
  virtual Task<Result<>> send_gathered() = 0;

  // Once all has been read: returns when the peer hangs up, or can no longer be seen to.
  enum class Departure : uint8_t { kNone, kHalfClosed, kGone };
  virtual Task<Departure> await_departure() = 0;
  // At any time: whether the peer is known to have closed, or half-closed.
  virtual bool has_hung_up() const = 0;
  // False in HTTP/2, which has no way to say it.
  virtual bool half_close() { return false; }

  // Makes whatever waits on it fail, until `resume`.
  virtual void interrupt() = 0;
  virtual void resume() = 0;

  // After a 101, the connection beneath. Null in HTTP/2, which has none.
  virtual Connection* take_over() { return nullptr; }
};

}  // namespace redoubt::gateway
