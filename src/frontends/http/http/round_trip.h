#pragma once

#include <functional>

#include "base/fd.h"
#include "frontends/http/http/messages.h"

namespace redoubt::http {

constexpr std::string_view kJsonType = "application/json";
constexpr std::string_view kJsonLinesType = "application/x-ndjson";
constexpr std::string_view kBytesType = "application/octet-stream";

// One request and its reply, as the server sees them: messages on a channel to the HTTP worker.
// The worker may have been subverted by a client, so every message from it is checked here.
class RoundTrip {
 public:
  // `channel` blocks, and stays the caller's.
  explicit RoundTrip(int channel) : channel_(channel) {}

  Result<> read_head();
  const net::MessageHead& head() const { return head_; }
  // Until then, the worker may close the connection to make room for another.
  Result<> mark_authenticated();
  Result<> read_body(const std::function<Result<>(std::string_view)>& sink);
  // The client has to keep up a least speed, since the body takes memory meanwhile.
  using Reserver = std::function<Result<>(uint64_t bytes)>;
  Result<std::string> read_whole_body(size_t limit, const Reserver& reserve);

  void add_header(std::string_view name, std::string_view value);
  Result<> reply(int status, std::string_view type = {}, std::string_view body = {});
  Result<> reply_json(int status, const std::string& json);
  // If the reply has begun it is cut short, so that it cannot be taken for a whole one.
  void reply_error(const Error& error);

  // If the client asks for a WebSocket, begin_stream will open one, and each line that is sent
  // will be a text message.
  void allow_websocket() { uses_websocket_ = wants_websocket_; }
  Result<> begin_stream(std::string_view type);
  Result<> send(std::string_view bytes);
  // For a stream of JSON lines. It sends one only after a long silence.
  Result<> keep_alive();
  Result<> end_stream();

  // Has POLLRDHUP once the client has gone, or the server is ending.
  int fd() const { return channel_; }
  int status() const { return status_; }

 private:
  Result<ipc::Frame> receive();
  void queue_head(int status, std::string_view type, net::Framing framing, uint64_t length);
  Result<> queue_pieces(std::string_view bytes, bool ends_message);
  Result<> flush();

  int channel_;
  ipc::FrameBuffer received_;
  std::string unsent_;
  net::MessageHead head_;
  std::vector<HeaderField> reply_headers_;
  int status_ = 0;
  int64_t last_sent_ms_ = 0;
  bool has_unread_body_ = false;
  bool wants_websocket_ = false;
  bool uses_websocket_ = false;
};

}  // namespace redoubt::http
