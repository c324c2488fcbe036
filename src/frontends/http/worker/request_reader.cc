#include "frontends/http/worker/request_reader.h"

namespace redoubt::http {
namespace {

constexpr size_t kWebSocketKeySize = 24;  // 16 bytes in base64

}  // namespace

Result<size_t> RequestReader::feed(std::string_view bytes) {
  const auto used = parser_->feed(bytes);
  const net::MessageHead& head = parser_->head();
  is_head_request_ = head.method == "HEAD";
  if (!used) {
    return fail(
        used.error().kind == ErrorKind::kHeadTooLarge ? ErrorKind::kTooLarge : ErrorKind::kBadInput,
        used.error().message, "send HTTP/1.1, with headers of the usual size");
  }
  if (std::cmp_greater(head.headers.end() - head.headers.begin(), kMostHeaders))
    return fail(ErrorKind::kTooLarge,
                concat("the request has more than ", kMostHeaders, " headers"));
  if (*used == 0 && bytes.size() > net::kMaxHeadSize)
    return fail(ErrorKind::kTooLarge, "a line of the request is too long");
  return *used;
}

// RFC 6455, section 4.2.1.
Result<> RequestReader::note_upgrade(const net::MessageHead& head) {
  if (head.method != "GET" || !contains(head.headers.tokens("upgrade"), "websocket") ||
      !contains(head.headers.tokens("connection"), "upgrade"))
    return {};
  const Strings keys = head.headers.values("sec-websocket-key");
  if (!parser_->is_done() || keys.size() != 1 || keys[0].size() != kWebSocketKeySize ||
      head.headers.values("sec-websocket-version") != Strings{"13"}) {
    return fail_input("the WebSocket handshake is malformed",
                      "send Sec-WebSocket-Version: 13, a Sec-WebSocket-Key and no body");
  }
  websocket_key_ = keys[0];
  return {};
}

Result<std::optional<RequestHead>> RequestReader::read_head(std::string& unread) {
  while (!parser_->has_head()) {
    const size_t used = TRY(feed(unread));
    if (used == 0) return std::nullopt;
    unread.erase(0, used);
  }
  const net::MessageHead& parsed = parser_->head();
  if (parsed.is_version_1_0)
    return fail_input("HTTP/1.0 cannot carry the API's streams", "use HTTP/1.1");
  TRY(note_upgrade(parsed));
  wants_keep_alive_ = parsed.keep_alive;
  expects_continue_ = contains(parsed.headers.tokens("expect"), "100-continue");
  RequestHead head{.method = parsed.method,
                   .target = parsed.target,
                   .framing = parsed.framing,
                   .length = parsed.length,
                   .wants_websocket = !websocket_key_.empty()};
  for (const net::Header& field : parsed.headers) head.headers.push_back({field.name, field.value});
  if (parser_->is_done()) parser_.reset();
  return head;
}

Result<std::string> RequestReader::read_body(std::string& unread) {
  std::string body;
  size_t parsed = 0;
  while (parser_) {
    const size_t used = TRY(feed(std::string_view(unread).substr(parsed)));
    body += parser_->take_body();
    parsed += used;
    if (parser_->is_done()) parser_.reset();
    if (used == 0) break;
  }
  unread.erase(0, parsed);
  return body;
}

}  // namespace redoubt::http
