#include "frontends/http/http/round_trip.h"

#include "base/clock.h"
#include "base/units.h"
#include "frontends/http/http/fault.h"

namespace redoubt::http {
namespace {

constexpr int64_t kBodyTimeoutMs = 30'000;
constexpr int64_t kLeastBytesPerMs = 64;
constexpr int64_t kPingAfterMs = 15'000;

// On every reply, so that no file of a sandbox's can pass for a page either.
constexpr std::pair<std::string_view, std::string_view> kGuardHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

}  // namespace

// Parses one more piece, and reads as much as that takes.
Result<> RoundTrip::advance(int64_t deadline_ms) {
  while (true) {
    const auto used = parser_.feed(std::string_view(unread_).substr(parsed_));
    if (!used) {
      return fail(used.error().kind == ErrorKind::kHeadTooLarge ? ErrorKind::kTooLarge
                                                                : ErrorKind::kBadInput,
                  used.error().message, "send HTTP/1.1, with headers of the usual size");
    }
    parsed_ += *used;
    if (*used > 0) return {};
    unread_.erase(0, std::exchange(parsed_, 0));
    if (unread_.size() > net::kMaxHeadSize)
      return fail(ErrorKind::kTooLarge, "a line of the request is too long", {});
    const auto got = socket_.read(unread_, deadline_ms);
    if (!got && got.error().errno_value == ETIMEDOUT)
      return fail(ErrorKind::kTooSlow, "the rest of the request did not come in time", {});
    if (!got) return fail(ErrorKind::kBadInput, "the request breaks off", "send all of it");
  }
}

Result<> RoundTrip::read_head() {
  const int64_t deadline_ms = steady_clock_ms() + kHeadTimeoutMs;
  while (!parser_.has_head()) TRY(advance(deadline_ms));
  unread_.erase(0, std::exchange(parsed_, 0));
  if (!head().is_version_1_0) return {};
  return fail_input("HTTP/1.0 cannot carry the API's streams", "use HTTP/1.1");
}

Result<> RoundTrip::read_body(const std::function<Result<>(std::string_view)>& sink) {
  if (!parser_.is_done() && contains(head().headers.tokens("expect"), "100-continue"))
    TRY(socket_.write("HTTP/1.1 100 Continue\r\n\r\n"));
  while (!parser_.is_done()) {
    TRY(advance(steady_clock_ms() + kBodyTimeoutMs));
    if (const std::string_view piece = parser_.take_body(); !piece.empty()) TRY(sink(piece));
  }
  unread_.erase(0, std::exchange(parsed_, 0));
  return {};
}

Result<std::string> RoundTrip::read_whole_body(size_t limit, const Reserver& reserve) {
  const auto too_large = [limit] {
    return fail(ErrorKind::kTooLarge, "the request's body is larger than " + format_bytes(limit),
                {});
  };
  if (head().length > limit) return too_large();
  std::string body;
  body.reserve(head().length);
  const int64_t began_ms = steady_clock_ms();
  TRY(read_body([&](std::string_view piece) -> Result<> {
    if (piece.size() > limit - body.size()) return too_large();
    TRY(reserve(piece.size()));
    body += piece;
    if (steady_clock_ms() - began_ms > kBodyTimeoutMs + (std::ssize(body) / kLeastBytesPerMs))
      return fail(ErrorKind::kTooSlow, "the request's body comes too slowly", {});
    return {};
  }));
  return body;
}

std::string RoundTrip::reply_head(int status, std::string_view type, net::Framing framing,
                                  uint64_t length) {
  status_ = status;
  stays_open_ = parser_.is_done() && head().keep_alive;
  last_sent_ms_ = steady_clock_ms();
  if (!type.empty()) headers_.add("Content-Type", type);
  if (!stays_open_) headers_.add("Connection", "close");
  for (const auto& [name, value] : kGuardHeaders) headers_.add(name, value);
  return net::serialize_head({.status = status,
                              .reason = std::string(status_phrase(status)),
                              .framing = framing,
                              .length = length,
                              .headers = std::move(headers_)});
}

Result<> RoundTrip::reply(int status, std::string_view type, std::string_view body) {
  std::string text = reply_head(
      status, type, status == 204 ? net::Framing::kNoBody : net::Framing::kLength, body.size());
  if (head().method == "HEAD") body = {};
  if (body.size() <= net::kMaxHeadSize) text += std::exchange(body, {});
  TRY(socket_.write(text));
  TRY(socket_.write(body));
  is_complete_ = true;
  return {};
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
  return socket_.write(reply_head(200, type, net::Framing::kChunked, 0));
}

Result<> RoundTrip::send(std::string_view bytes) {
  if (!bytes.empty()) last_sent_ms_ = steady_clock_ms();
  return socket_.write(net::serialize_chunk(bytes));
}

Result<> RoundTrip::keep_alive() {
  if (steady_clock_ms() - last_sent_ms_ < kPingAfterMs) return {};
  return send("{\"type\":\"ping\"}\n");
}

Result<> RoundTrip::end_stream() {
  TRY(socket_.write(net::serialize_last_chunk({})));
  is_complete_ = true;
  return {};
}

}  // namespace redoubt::http
