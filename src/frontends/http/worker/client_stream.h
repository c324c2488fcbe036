#pragma once

#include <array>
#include <functional>
#include <optional>
#include <utility>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "frontends/http/http/messages.h"

namespace redoubt::http {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;

Result<asio::ssl::context> load_server_tls(const WorkerSetup& setup);

// A client's socket, with or without TLS. Its handlers have one type, so Asio's templates are
// instantiated once. Each handler must keep the stream alive.
class ClientStream {
 public:
  using Handler = std::function<void(const error_code&, size_t)>;

  // `tls` may be null.
  ClientStream(Socket socket, asio::ssl::context* tls);

  asio::any_io_executor get_executor() { return socket_.get_executor(); }
  void handshake(Handler done);
  void read_some(asio::mutable_buffer buffer, Handler done);
  void write_some(asio::const_buffer buffer, Handler done);
  // Ends our side, and discards input until the client ends its own. A close with unread input
  // would be a reset, which destroys the reply for a client that is still sending.
  void linger(Handler done);
  void close();

 private:
  void end_sending(Handler done);
  void discard_input(Handler done);

  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  std::array<char, 16 * kKiB> discarded_;
};

}  // namespace redoubt::http
