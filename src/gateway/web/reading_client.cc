#include "gateway/web/reading_client.h"

#include "gateway/web/read_request.h"

namespace redoubt::gateway {

ReadingClient::ReadingClient(Scheduler& scheduler, HttpStream& client, WebUrl url,
                             KnownLinks* known, Budget& decoders)
    : scheduler_(scheduler), client_(client), is_interrupted_(scheduler) {
  if (known == nullptr) return;
  links_.emplace(
      std::move(url), [known](const WebUrl& link, uint16_t rank) { known->add(link, rank); },
      decoders);
}

Task<Result<>> ReadingClient::unless_gone(Task<Result<>> write) {
  if (has_gone_) co_return Result<>();
  ++writes_;
  const Result<> written = co_await write;
  ++writes_;
  has_gone_ = !written;
  co_return Result<>();
}

Task<Result<>> ReadingClient::write_head(net::MessageHead head) {
  // An interim reply has only hints, which would have a browser ask for links that are not known.
  if (head.status < 200) co_return Result<>();
  filter_read_reply(head.headers);
  if (links_) links_->see_head(head);
  Task<Result<>> write = client_.write_head(std::move(head));
  co_return co_await unless_gone(std::move(write));
}

Task<Result<>> ReadingClient::write_body(std::string_view piece) {
  // A little data may decode to very much.
  for (std::string_view rest = piece; links_ && links_->see_body(rest);)
    co_await scheduler_.yield();
  if (has_gone_) abandoned_size_ += piece.size();
  if (abandoned_size_ > kMaxAbandonedSize)
    co_return fail(ErrorKind::kMalformed, "the client has gone");
  Task<Result<>> write = client_.write_body(piece);
  co_return co_await unless_gone(std::move(write));
}

Task<Result<>> ReadingClient::write_end(const net::Headers& /*trailers*/) {
  if (links_) links_->see_end();
  if (has_gone_) co_return Result<>();
  const net::Headers none;
  Task<Result<>> write = client_.write_end(none);
  co_return co_await unless_gone(std::move(write));
}

Task<Result<>> ReadingClient::send_gathered() {
  return unless_gone(client_.send_gathered());
}

// Only a write tells a client that has closed from one that has just finished sending.
Task<HttpStream::Departure> ReadingClient::await_departure() {
  is_awaiting_departure_ = true;
  Departure departure = co_await client_.await_departure();
  while (is_awaiting_departure_ && departure != Departure::kNone) {
    const uint64_t writes = writes_;
    co_await is_interrupted_.wait(kAbandonedReadMs);
    const bool is_still_writing = writes_ != writes || writes_ % 2 == 1;
    if (has_gone_ || departure == Departure::kGone || !is_still_writing) break;
  }
  if (!is_awaiting_departure_) departure = Departure::kNone;
  co_return departure == Departure::kNone ? Departure::kNone : Departure::kGone;
}

void ReadingClient::interrupt() {
  is_awaiting_departure_ = false;
  is_interrupted_.set();
  client_.interrupt();
}

}  // namespace redoubt::gateway
