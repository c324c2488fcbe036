#pragma once

#include <optional>

#include "frontends/http/http/messages.h"
#include "net/http1.h"

namespace redoubt::http {

// Turns the bytes of one request into the messages that the server takes. It does no I/O. Each
// call removes what it has parsed from `unread`, and each error is one to answer the client with.
class RequestReader {
 public:
  // Nothing until the whole head has come.
  Result<std::optional<RequestHead>> read_head(std::string& unread);
  // As much of the body as has come, which may be nothing.
  Result<std::string> read_body(std::string& unread);
  bool is_done() const { return !parser_; }

  bool is_head_request() const { return is_head_request_; }
  bool wants_keep_alive() const { return wants_keep_alive_; }
  bool expects_continue() const { return expects_continue_; }
  const std::string& websocket_key() const { return websocket_key_; }

 private:
  Result<size_t> feed(std::string_view bytes);
  Result<> note_upgrade(const net::MessageHead& head);

  // Dropped at the request's end, with the headers and trailers that it holds.
  std::optional<net::Http1Parser> parser_{net::Http1Parser::Expecting::kRequest};
  std::string websocket_key_;
  bool is_head_request_ = false;
  bool wants_keep_alive_ = false;
  bool expects_continue_ = false;
};

}  // namespace redoubt::http
