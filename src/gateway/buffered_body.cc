#include "gateway/buffered_body.h"

#include "base/units.h"

namespace redoubt::gateway {

struct BufferedBody::Alarm {
  Event is_needless;
  Event has_ended;
};

Result<> BufferedBody::make_room(uint64_t size) {
  if (size > kMaxBufferedBodySize) {
    return Failure(
        Error{.message = "this body has to be read before it is sent, and is larger than " +
                         format_bytes(kMaxBufferedBodySize),
              .kind = ErrorKind::kTooLarge});
  }
  if (size <= share_.size() || share_.grow(size - share_.size())) return {};
  return Failure(Error{.message = concat("more than ", format_bytes(kMaxBufferedBodiesSize),
                                         " of bodies are waiting to be read"),
                       .kind = ErrorKind::kOverloaded});
}

Task<Result<>> BufferedBody::buffer_all() {
  Result<> fits = make_room(head_.length);
  CO_CHECK(fits);
  if (bytes_.empty()) bytes_.reserve(head_.length);
  co_return co_await buffer_at_least(SIZE_MAX);
}

Task<Result<>> BufferedBody::buffer_at_least(size_t size) {
  if (contains(head_.headers.tokens("expect"), "100-continue") && !is_whole()) {
    head_.headers.remove("expect");
    const net::MessageHead go_on{.status = 100, .reason = "Continue"};
    ignore_failure(co_await client_.write_head(go_on));
  }
  while (!is_whole() && bytes_.size() < size && !is_out_of_time_) {
    const Result<std::string_view> piece = co_await client_.read_body();
    if (!piece && is_out_of_time_ && piece.error().errno_value == ETIMEDOUT) break;
    if (!piece)
      co_return Failure(Error{.message = piece.error().message, .kind = ErrorKind::kMalformed});
    Result<> fits = make_room(bytes_.size() + piece->size());
    CO_CHECK(fits);
    bytes_ += *piece;
  }
  co_return Result<>();
}

Task<> BufferedBody::discard_rest() {
  for (bool is_readable = true; is_readable && !is_whole();) {
    const Result<std::string_view> piece = co_await client_.read_body();
    is_readable = piece.has_value();
  }
}

Task<> BufferedBody::sound(Alarm& alarm, int64_t timeout_ms) {
  const bool is_needless = co_await alarm.is_needless.wait(timeout_ms);
  is_out_of_time_ = !is_needless;
  if (is_out_of_time_) client_.interrupt();
  alarm.has_ended.set();
}

Task<Result<>> BufferedBody::buffer_for_preview() {
  return buffer_briefly(kMaxPreviewedBodySize, kPreviewTimeoutMs);
}

Task<Result<>> BufferedBody::buffer_for_scan() {
  return buffer_briefly(kMaxScannedStartSize, kScanTimeoutMs);
}

Task<Result<>> BufferedBody::buffer_briefly(size_t size, int64_t timeout_ms) {
  if (is_whole()) co_return Result<>();
  Alarm alarm{Event(scheduler_), Event(scheduler_)};
  scheduler_.start(sound(alarm, timeout_ms));
  // Requests that wait must leave room for the bodies of those that need no approval.
  const bool has_room = share_.left_for_all() > kMaxBufferedBodiesSize / 2;
  const Result<> buffered = co_await buffer_at_least(has_room ? size : net::kMaxPreviewSize);
  alarm.is_needless.set();
  co_await alarm.has_ended.wait();
  client_.resume();
  is_out_of_time_ = false;
  co_return buffered;
}

}  // namespace redoubt::gateway
