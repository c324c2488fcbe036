#include "frontends/http/worker/websocket_relay.h"

#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace redoubt::http {
namespace {

namespace beast = boost::beast;
namespace websocket = beast::websocket;

// Beast's handlers can only be moved, and a std::function must be copyable.
template <typename Handler>
ClientStream::Handler copyable(Handler handler) {
  return [shared = std::make_shared<Handler>(std::move(handler))](
             const error_code& error, size_t count) { (*shared)(error, count); };
}

// A ClientStream as the AsyncStream that Beast wants.
class BeastStream {
 public:
  using executor_type = asio::any_io_executor;  // NOLINT(readability-identifier-naming)

  explicit BeastStream(ClientStream& client) : client_(client) {}

  executor_type get_executor() noexcept { return client_.get_executor(); }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    asio::mutable_buffer first;
    for (const asio::mutable_buffer buffer : beast::buffers_range_ref(buffers)) {
      if (first.size() == 0) first = buffer;
    }
    client_.read_some(first, copyable(std::forward<Handler>(handler)));
  }

  // The buffers are joined, so that a frame's header and payload share a TLS record and a packet.
  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    joined_.resize(asio::buffer_size(buffers));
    asio::buffer_copy(asio::buffer(joined_), buffers);
    client_.write_some(asio::buffer(joined_), copyable(std::forward<Handler>(handler)));
  }

  // Beast finds these two by argument-dependent lookup.
  template <typename Handler>
  friend void async_teardown(beast::role_type /*role*/, BeastStream& stream, Handler&& handler) {
    stream.client_.linger(copyable([done = std::forward<Handler>(handler)](
                                       const error_code& error, size_t) mutable { done(error); }));
  }
  friend void beast_close_socket(BeastStream& stream) { stream.client_.close(); }

 private:
  ClientStream& client_;
  std::string joined_;
};

class WebSocketRelay : public std::enable_shared_from_this<WebSocketRelay> {
 public:
  WebSocketRelay(std::shared_ptr<Connection> connection, std::shared_ptr<RequestChannel> channel)
      : connection_(std::move(connection)),
        channel_(std::move(channel)),
        socket_(connection_->stream()) {}

  // RequestReader has checked the client's handshake, of which only the key varies.
  void accept(const std::string& key) {
    using beast::http::field;
    beast::http::request<beast::http::empty_body> request(beast::http::verb::get, "/", 11);
    request.set(field::host, "localhost");
    request.set(field::connection, "upgrade");
    request.set(field::upgrade, "websocket");
    request.set(field::sec_websocket_version, "13");
    request.set(field::sec_websocket_key, key);
    socket_.set_option(websocket::stream_base::decorator(
        [](websocket::response_type& reply) { reply.set(field::server, "redoubt"); }));
    socket_.auto_fragment(false);
    socket_.read_message_max(kPieceSize);
    connection_->expect_write();
    socket_.async_accept(request, [self = shared_from_this()](const error_code& error) {
      if (!error) self->read_client();
      self->after_write(error);
    });
  }

 private:
  // Beast answers pings and closes only while a read is pending.
  void read_client() {
    socket_.async_read_some(asio::buffer(discarded_),
                            [self = shared_from_this()](const error_code& error, size_t) {
                              error ? self->connection_->close() : self->read_client();
                            });
  }

  void after_write(const error_code& error) {
    connection_->cancel_timeout();
    error ? close(websocket::close_code::going_away) : send_next();
  }

  void send_next() {
    const auto frame = channel_->next();
    if (!frame) {
      channel_->read_more([self = shared_from_this()](bool is_open) {
        is_open ? self->send_next() : self->close(websocket::close_code::going_away);
      });
    } else if (auto piece = ipc::decode<ReplyPiece>(*frame)) {
      piece_ = std::move(*piece);
      connection_->expect_write();
      socket_.async_write_some(piece_.ends_message, asio::buffer(piece_.bytes),
                               [self = shared_from_this()](const error_code& error, size_t) {
                                 self->after_write(error);
                               });
    } else {
      close(frame->type == ReplyEnd::kType ? websocket::close_code::normal
                                           : websocket::close_code::going_away);
    }
  }

  // If the client has begun to close, the pending read finishes that.
  void close(websocket::close_code code) {
    channel_->close();
    connection_->expect_close();
    if (!socket_.is_open()) return;
    socket_.async_close(
        code, [self = shared_from_this()](const error_code&) { self->connection_->close(); });
  }

  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<RequestChannel> channel_;
  websocket::stream<BeastStream, /*deflateSupported=*/false> socket_;
  ReplyPiece piece_;
  std::array<char, kKiB> discarded_{};
};

}  // namespace

void relay_websocket(std::shared_ptr<Connection> connection,
                     std::shared_ptr<RequestChannel> channel, const std::string& key) {
  std::make_shared<WebSocketRelay>(std::move(connection), std::move(channel))->accept(key);
}

}  // namespace redoubt::http
