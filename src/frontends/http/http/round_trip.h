#pragma once

#include <functional>

#include "frontends/http/http/client_socket.h"
#include "net/http1.h"

namespace redoubt::http {

constexpr std::string_view kJsonType = "application/json";
constexpr std::string_view kJsonLinesType = "application/x-ndjson";
constexpr std::string_view kBytesType = "application/octet-stream";
// For a request's head, from its first byte; and for a TLS handshake.
constexpr int64_t kHeadTimeoutMs = 5'000;

// One request and its reply.
class RoundTrip {
 public:
  // `unread` is what has come on this connection and is not parsed yet.
  RoundTrip(ClientSocket& socket, std::string& unread) : socket_(socket), unread_(unread) {}

  Result<> read_head();
  const net::MessageHead& head() { return parser_.head(); }
  Result<> read_body(const std::function<Result<>(std::string_view)>& sink);
  // The client has to keep up a least speed, since the body takes memory meanwhile.
  using Reserver = std::function<Result<>(uint64_t bytes)>;
  Result<std::string> read_whole_body(size_t limit, const Reserver& reserve);

  void add_header(std::string_view name, std::string_view value) { headers_.add(name, value); }
  Result<> reply(int status, std::string_view type = {}, std::string_view body = {});
  Result<> reply_json(int status, const std::string& json);
  // If the reply has begun it is cut short, so that it cannot be taken for a whole one.
  void reply_error(const Error& error);

  Result<> begin_stream(std::string_view type);
  Result<> send(std::string_view bytes);
  // For a stream of JSON lines. It sends one only after a long silence.
  Result<> keep_alive();
  Result<> end_stream();

  // Has POLLRDHUP once the client has gone, or the server is ending.
  int fd() const { return socket_.fd(); }
  int status() const { return status_; }
  bool leaves_connection_usable() const { return is_complete_ && stays_open_; }

 private:
  Result<> advance(int64_t deadline_ms);
  std::string reply_head(int status, std::string_view type, net::Framing framing, uint64_t length);

  ClientSocket& socket_;
  std::string& unread_;
  size_t parsed_ = 0;  // of `unread_`
  net::Http1Parser parser_{net::Http1Parser::Expecting::kRequest};
  net::Headers headers_;
  int status_ = 0;
  int64_t last_sent_ms_ = 0;
  bool stays_open_ = false;
  bool is_complete_ = false;
};

}  // namespace redoubt::http
