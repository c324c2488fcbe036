#include "frontends/http/http/round_trip.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/units.h"
#include "frontends/http/http/fault.h"

namespace redoubt::http {
namespace {

constexpr int64_t kBodyGraceMs = 30'000;
constexpr int64_t kLeastBytesPerMs = 64;
constexpr int64_t kPingAfterMs = 15'000;

Failure fail_bad_message() {
  return fail(ErrorKind::kMalformed, "the HTTP worker sent a message that it may not");
}

// RFC 9110, section 5.6.2.
bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || contains(std::string_view("!#$%&'*+-.^_`|~"), c);
  });
}

bool is_well_formed(const RequestHead& head) {
  const auto is_visible = [](unsigned char c) { return c > ' ' && c != 0x7f; };
  const auto is_field = [](const HeaderField& field) {
    return is_http_token(field.name) &&
           field.value.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos;
  };
  const bool has_framing = head.framing == net::Framing::kLength ||
                           (head.length == 0 && (head.framing == net::Framing::kNoBody ||
                                                 head.framing == net::Framing::kChunked));
  return is_http_token(head.method) && !head.target.empty() &&
         std::ranges::all_of(head.target, is_visible) && head.headers.size() <= kMostHeaders &&
         std::ranges::all_of(head.headers, is_field) && has_framing &&
         (!head.wants_websocket || head.method == "GET");
}

Failure body_failure(const ipc::Frame& frame) {
  constexpr std::array kBelieved = {ErrorKind::kBadInput, ErrorKind::kTooLarge,
                                    ErrorKind::kTooSlow};
  const auto failed = ipc::decode<ipc::Failed>(frame);
  if (!failed) return fail_bad_message();
  const Error error = failed->error();
  if (!contains(kBelieved, error.kind)) return fail_bad_message();
  return fail(error.kind, error.message, error.fix);
}

}  // namespace

// Not ipc::Channel, which takes descriptors and far larger messages.
Result<ipc::Frame> RoundTrip::receive() {
  while (true) {
    if (auto frame = TRY(received_.next())) {
      if (frame->payload.size() > kLargestMessage) return fail_bad_message();
      return std::move(*frame);
    }
    if (received_.unused_size() > ipc::kFrameHeaderSize + kLargestMessage)
      return fail_bad_message();
    std::array<char, kPieceSize> block;
    const size_t count = read_some(channel_, block.data(), block.size()).value_or(0);
    if (count == 0) return fail_input("the request breaks off", "send all of it");
    received_.add({block.data(), count});
  }
}

Result<> RoundTrip::read_head() {
  RequestHead sent = TRY(ipc::decode<RequestHead>(TRY(receive())));
  if (!is_well_formed(sent)) return fail_bad_message();
  head_ = {.method = std::move(sent.method),
           .target = std::move(sent.target),
           .framing = sent.framing,
           .length = sent.length};
  for (const HeaderField& field : sent.headers) head_.headers.add(field.name, field.value);
  has_unread_body_ = head_.framing == net::Framing::kChunked || head_.length > 0;
  wants_websocket_ = sent.wants_websocket;
  return {};
}

Result<> RoundTrip::mark_authenticated() {
  ipc::encode_onto(unsent_, Authenticated{});
  return flush();
}

Result<> RoundTrip::read_body(const std::function<Result<>(std::string_view)>& sink) {
  if (!std::exchange(has_unread_body_, false)) return {};
  ipc::encode_onto(unsent_, SendBody{});
  TRY(flush());
  const bool has_length = head_.framing == net::Framing::kLength;
  for (uint64_t total = 0;;) {
    const ipc::Frame frame = TRY(receive());
    if (frame.type == ipc::Failed::kType) return body_failure(frame);
    if (frame.type == BodyEnd::kType && (!has_length || total == head_.length))
      return ipc::decode<BodyEnd>(frame).map([](BodyEnd) {});
    const BodyPiece piece = TRY(ipc::decode<BodyPiece>(frame));
    total += piece.bytes.size();
    if (piece.bytes.empty() || (has_length && total > head_.length)) return fail_bad_message();
    TRY(sink(piece.bytes));
  }
}

Result<std::string> RoundTrip::read_whole_body(size_t limit, const Reserver& reserve) {
  const auto too_large = [limit] {
    return fail(ErrorKind::kTooLarge, "the request's body is larger than " + format_bytes(limit),
                {});
  };
  if (head_.length > limit) return too_large();
  std::string body;
  body.reserve(head_.length);
  // A string that outgrows its capacity is in memory twice while it moves.
  const uint64_t copies = head_.framing == net::Framing::kChunked ? 2 : 1;
  const int64_t began_ms = steady_clock_ms();
  TRY(read_body([&](std::string_view piece) -> Result<> {
    if (piece.size() > limit - body.size()) return too_large();
    TRY(reserve(copies * piece.size()));
    body += piece;
    if (steady_clock_ms() - began_ms > kBodyGraceMs + (std::ssize(body) / kLeastBytesPerMs))
      return fail(ErrorKind::kTooSlow, "the request's body comes too slowly", {});
    return {};
  }));
  return body;
}

void RoundTrip::add_header(std::string_view name, std::string_view value) {
  reply_headers_.push_back({std::string(name), std::string(value)});
}

void RoundTrip::queue_head(int status, std::string_view type, net::Framing framing,
                           uint64_t length) {
  status_ = status;
  if (!type.empty()) add_header("Content-Type", type);
  ipc::encode_onto(unsent_, ReplyHead{status, std::move(reply_headers_), framing, length});
}

Result<> RoundTrip::queue_pieces(std::string_view bytes, bool ends_message) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kPieceSize);
    bytes.remove_prefix(piece.size());
    ipc::encode_onto(unsent_, ReplyPiece{std::string(piece), ends_message && bytes.empty()});
    if (unsent_.size() >= kPieceSize) TRY(flush());
  }
  return {};
}

Result<> RoundTrip::flush() {
  if (unsent_.empty()) return {};
  last_sent_ms_ = steady_clock_ms();
  const Result<> written = write_all(channel_, unsent_);
  unsent_.clear();
  if (!written) return fail_with_errno(EPIPE, "the client has gone");
  return {};
}

Result<> RoundTrip::reply(int status, std::string_view type, std::string_view body) {
  queue_head(status, type, status == 204 ? net::Framing::kNoBody : net::Framing::kLength,
             body.size());
  if (head_.method != "HEAD") TRY(queue_pieces(body, false));
  return end_stream();
}

Result<> RoundTrip::reply_json(int status, const std::string& json) {
  return reply(status, kJsonType, json + "\n");
}

void RoundTrip::reply_error(const Error& error) {
  if (status_ != 0) return;
  if (error.kind == ErrorKind::kUnauthenticated) add_header("WWW-Authenticate", "Bearer");
  ignore_failure(reply_json(status_of(error), error_json(error)));
}

Result<> RoundTrip::begin_stream(std::string_view type) {
  if (uses_websocket_) {
    status_ = 101;
    ipc::encode_onto(unsent_, AcceptWebSocket{});
  } else {
    queue_head(200, type, net::Framing::kChunked, 0);
  }
  return flush();
}

Result<> RoundTrip::send(std::string_view bytes) {
  while (uses_websocket_ && !bytes.empty()) {
    const Halves line = cut(bytes, '\n');
    TRY(queue_pieces(line.before, true));
    bytes = line.after;
  }
  TRY(queue_pieces(bytes, false));
  return flush();
}

Result<> RoundTrip::keep_alive() {
  if (steady_clock_ms() - last_sent_ms_ < kPingAfterMs) return {};
  return send("{\"type\":\"ping\"}\n");
}

Result<> RoundTrip::end_stream() {
  ipc::encode_onto(unsent_, ReplyEnd{});
  return flush();
}

}  // namespace redoubt::http
