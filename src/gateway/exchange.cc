#include "gateway/exchange.h"

#include "gateway/broker/websocket_scrubber.h"
#include "gateway/http/request.h"
#include "gateway/limits.h"
#include "gateway/observe/model_observer.h"
#include "gateway/request_watch.h"

namespace redoubt::gateway {
namespace {

// Most replies come sooner than this, and their clients need never be watched for leaving.
constexpr int64_t kUnwatchedMs = 20;

bool names_websocket(const net::MessageHead& head) {
  return head.headers.tokens("upgrade") == Strings{"websocket"};
}

class Observed : public Passage {
 public:
  Observed(Passage& passage, ModelObserver& observer) : passage_(passage), observer_(observer) {}

  Task<Result<std::string_view>> pass(std::string_view bytes) override {
    Result<std::string_view> passed = co_await passage_.pass(bytes);
    if (passed && observer_.is_watching()) co_await observer_.see(*passed);
    co_return passed;
  }

 private:
  Passage& passage_;
  ModelObserver& observer_;
};

}  // namespace

Task<Result<>> Exchange::run() {
  Result<> outcome = co_await server_.write_head(request_.head);
  if (!outcome) outcome.error().kind = ErrorKind::kNotProcessed;
  CO_CHECK(outcome);
  request_.observer.note_sent();
  std::optional<DelayedCall> watch;
  if (request_.head.framing != net::Framing::kNoBody) {
    begin_attending();
  } else {
    watch.emplace(scheduler_, kUnwatchedMs, [this] { begin_attending(); });
  }
  outcome = co_await download();
  watch.reset();
  if (client_.is_gathering()) {
    Result<> sent = co_await send_gathered();
    if (outcome) outcome = std::move(sent);
  }
  is_over_ = true;
  download_ended_.set();
  if (is_attending_) {
    client_.interrupt();
    server_.interrupt();
    co_await upload_ended_.wait();
    client_.resume();
  }
  if (!outcome && client_error_) co_return Failure(*client_error_);
  co_return outcome;
}

// The reply will not be waited for.
Failure Exchange::blame_client(Error error) {
  if (!is_over_) client_error_ = error;
  server_.interrupt();
  return Failure(std::move(error));
}

void Exchange::begin_attending() {
  // What follows the head of a WebSocket's request is not HTTP's to read.
  is_attending_ = !names_websocket(request_.head);
  if (is_attending_) scheduler_.start(attend_to_client());
}

Task<> Exchange::attend_to_client() {
  // A server that stops reading may still have something to say, so that alone ends nothing.
  const Result<> uploaded = co_await upload();
  if (uploaded && !is_over_) {
    const HttpStream::Departure departure = co_await client_.await_departure();
    bool has_gone = departure == HttpStream::Departure::kGone;
    if (departure == HttpStream::Departure::kHalfClosed && !is_over_ && !server_.half_close())
      has_gone = co_await outwait_silence();
    if (has_gone)
      ignore_failure(
          blame_client({.message = "the client has gone", .kind = ErrorKind::kMalformed}));
  }
  is_attending_ = false;
  upload_ended_.set();
}

// Only a write tells a client that has closed from one that has just finished sending. True once
// the server has given us nothing to write for too long.
Task<bool> Exchange::outwait_silence() {
  while (true) {
    const uint64_t received = meter_.tally().bytes_received;
    const bool has_ended = co_await download_ended_.wait(kHalfClosedTimeoutMs);
    if (has_ended) co_return false;
    if (received == meter_.tally().bytes_received && !is_writing_reply_) co_return true;
  }
}

Task<Result<>> Exchange::upload() {
  if (request_.head.framing == net::Framing::kNoBody) co_return Result<>();
  const bool is_declared = request_.head.framing == net::Framing::kLength;
  meter_.tally().bytes_sent = 0;
  for (std::string_view piece = request_.buffered_body; !piece.empty() || !client_.has_read_all();
       piece = {}) {
    if (piece.empty()) {
      const Result<std::string_view> next = co_await client_.read_body();
      if (!next)
        co_return blame_client({.message = next.error().message, .kind = ErrorKind::kMalformed});
      piece = *next;
      has_streamed_ = has_streamed_ || !piece.empty();
      const Result<> checked = request_.watch.check_piece(piece, meter_);
      if (!checked) co_return blame_client(checked.error());
    }
    const Result<> charged = meter_.charge(is_declared ? 0 : piece.size());
    if (!charged) co_return blame_client(charged.error());
    Result<> written = co_await server_.write_body(piece);
    CO_CHECK(written);
    meter_.tally().bytes_sent += piece.size();
  }
  const net::Headers trailers = harmless_trailers(client_.trailers());
  const Result<> charged = meter_.charge(trailers.size_in_bytes());
  if (!charged) co_return blame_client(charged.error());
  co_return co_await server_.write_end(trailers);
}

Task<Result<>> Exchange::download() {
  for (int interim = 0; interim <= kMaxInterimReplies; ++interim) {
    Result<net::MessageHead> head = co_await server_.read_head();
    CO_CHECK(head);
    meter_.tally().status = head->status;
    if (head->status == 101) co_return co_await switch_protocols(std::move(*head));
    if (head->status == 204 || head->status == 304 || request_.head.method == "HEAD")
      head->framing = net::Framing::kNoBody;
    net::remove_hop_headers(head->headers);
    // It would send the client to HTTP/3 or to another port, and neither leads anywhere.
    head->headers.remove("alt-svc");
    request_.watch.see_reply(*head);
    Result<> prepared = filter_.take_head(*head);
    CO_CHECK(prepared);
    has_answered_ = head->status >= 200;
    if (has_answered_) client_.gather();
    if (has_answered_) request_.observer.see_head(*head);
    const bool has_body = head->framing != net::Framing::kNoBody;
    Result<> written = co_await client_.write_head(std::move(*head));
    CO_CHECK(written);
    if (!has_answered_) continue;
    if (!has_body) co_return Result<>();
    co_return co_await relay_body();
  }
  co_return fail("the server sent too many interim replies");
}

Task<Result<>> Exchange::relay_piece(std::string_view piece) {
  for (bool is_first = true;; is_first = false) {
    Result<std::optional<std::string_view>> passed = filter_.pass(piece);
    CO_CHECK(passed);
    if (!*passed) co_return Result<>();
    // A little data may decode to very much.
    if (!is_first) co_await scheduler_.yield();
    if (request_.observer.is_watching()) co_await request_.observer.see(**passed);
    is_writing_reply_ = true;
    Result<> written = co_await client_.write_body(**passed);
    is_writing_reply_ = false;
    CO_CHECK(written);
  }
}

Task<Result<>> Exchange::send_gathered() {
  is_writing_reply_ = true;
  const Result<> sent = co_await client_.send_gathered();
  is_writing_reply_ = false;
  co_return sent;
}

// A small reply goes out in one write, but nothing is kept back while the server is waited for.
Task<Result<>> Exchange::relay_body() {
  while (!server_.has_read_all()) {
    if (client_.is_gathering() && !server_.has_body_at_hand()) {
      Result<> sent = co_await send_gathered();
      CO_CHECK(sent);
    }
    Result<std::string_view> piece = co_await server_.read_body();
    CO_CHECK(piece);
    meter_.tally().bytes_received += piece->size();
    if (server_.has_read_all()) client_.gather();
    Result<> relayed = co_await relay_piece(*piece);
    CO_CHECK(relayed);
  }
  Result<std::string_view> last = filter_.finish();
  CO_CHECK(last);
  if (request_.observer.is_watching()) co_await request_.observer.see_last(*last);
  Result<> written;
  if (!last->empty()) written = co_await client_.write_body(*last);
  CO_CHECK(written);
  net::Headers trailers = server_.trailers();
  request_.reply_rules.scrubber.scrub(trailers);
  co_return co_await client_.write_end(trailers);
}

Task<Result<>> Exchange::switch_protocols(net::MessageHead head) {
  Connection* client =
      names_websocket(request_.head) && names_websocket(head) ? client_.take_over() : nullptr;
  Connection* server = server_.take_over();
  if (client == nullptr || server == nullptr)
    co_return fail("the server switched to a protocol that was not asked for");
  Result<> prepared = filter_.take_head(head);
  CO_CHECK(prepared);
  has_answered_ = true;
  Result<> written = co_await client_.write_head(head);
  CO_CHECK(written);

  WebSocketScrubber frames(request_.reply_rules.scrubber);
  FlowMeter::Inward::Filter filter;
  if (request_.reply_rules.scrubber.is_needed())
    filter = [&frames](std::string_view bytes) { return frames.pass(bytes); };
  FlowMeter::Outward outward(meter_);
  FlowMeter::Inward inward(meter_, std::move(filter));
  request_.observer.see_head(head);
  Observed observed(inward, request_.observer);
  co_await splice(scheduler_, *client, *server, outward, observed);
  co_return Result<>();
}

}  // namespace redoubt::gateway
