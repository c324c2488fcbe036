#pragma once

#include "gateway/http/stream.h"
#include "gateway/parts.h"

namespace redoubt::gateway {

// What has been read of a request's body before any of the request is sent. The errors' kinds are
// kTooLarge, kOverloaded and kMalformed.
class BufferedBody {
 public:
  BufferedBody(GatewayParts& parts, HttpStream& client, net::MessageHead& head)
      : scheduler_(parts.scheduler), client_(client), head_(head), share_(parts.buffered_bodies) {}

  std::string_view bytes() const { return bytes_; }
  bool is_whole() const { return client_.has_read_all(); }

  Task<Result<>> buffer_all();
  // Or all, if that is less.
  Task<Result<>> buffer_at_least(size_t size);
  // For a person to see: as much as comes soon, since a stream may never end.
  Task<Result<>> buffer_for_preview();
  // For a ContentScanner: likewise, but less and sooner.
  Task<Result<>> buffer_for_scan();
  // Reads until it ends or breaks off, and keeps none of that.
  Task<> discard_rest();

 private:
  struct Alarm;
  Task<> sound(Alarm& alarm, int64_t timeout_ms);
  Task<Result<>> buffer_briefly(size_t size, int64_t timeout_ms);
  Result<> make_room(uint64_t size);

  Scheduler& scheduler_;
  HttpStream& client_;
  net::MessageHead& head_;
  Budget::Share share_;
  std::string bytes_;
  bool is_out_of_time_ = false;
};

}  // namespace redoubt::gateway
