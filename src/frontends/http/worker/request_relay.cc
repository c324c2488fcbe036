#include "frontends/http/worker/request_relay.h"

#include "base/clock.h"
#include "frontends/http/worker/reply_text.h"
#include "frontends/http/worker/websocket_relay.h"

namespace redoubt::http {
namespace {

constexpr int64_t kBodyTimeoutMs = 30'000;

class RequestRelay : public std::enable_shared_from_this<RequestRelay> {
 public:
  RequestRelay(std::shared_ptr<Connection> connection, std::shared_ptr<RequestChannel> channel,
               RequestReader reader)
      : connection_(std::move(connection)),
        channel_(std::move(channel)),
        reader_(std::move(reader)) {}

  void await_server() {
    channel_->read_more([self = shared_from_this()](bool is_open) {
      is_open ? self->take_messages() : self->end();
    });
  }

 private:
  void take_messages() {
    std::string output;
    while (const auto frame = channel_->next()) {
      if (frame->type == AcceptWebSocket::kType) {
        relay_websocket(connection_, channel_, reader_.websocket_key());
        return;
      }
      if (!take_message(*frame, output)) {
        connection_->close();
        return;
      }
    }
    connection_->write(std::move(output), [self = shared_from_this()] { self->await_server(); });
  }

  Result<> take_message(const ipc::Frame& frame, std::string& output) {
    if (frame.type == Authenticated::kType) {
      connection_->note_authenticated();
    } else if (frame.type == SendBody::kType) {
      if (reader_.expects_continue()) output += "HTTP/1.1 100 Continue\r\n\r\n";
      relay_body();
    } else if (frame.type == ReplyHead::kType) {
      const ReplyHead head = TRY(ipc::decode<ReplyHead>(frame));
      is_chunked_ = head.framing == net::Framing::kChunked;
      stays_open_ = reader_.is_done() && reader_.wants_keep_alive();
      output += serialize_reply_head(head, stays_open_);
    } else if (frame.type == ReplyPiece::kType) {
      const ReplyPiece piece = TRY(ipc::decode<ReplyPiece>(frame));
      output += is_chunked_ ? net::serialize_chunk(piece.bytes) : piece.bytes;
    } else {
      TRY(ipc::decode<ReplyEnd>(frame));
      if (is_chunked_) output += net::serialize_last_chunk({});
      is_reply_whole_ = true;
    }
    return {};
  }

  void relay_body() {
    if (!has_ended_) relay_piece(steady_clock_ms() + kBodyTimeoutMs);
  }

  void relay_piece(int64_t deadline_ms) {
    Result<std::string> bytes = reader_.read_body(connection_->unread());
    if (!bytes) {
      fail_body(bytes.error());
    } else if (bytes->empty() && !reader_.is_done()) {
      connection_->read_more(
          deadline_ms, [self = shared_from_this(), deadline_ms](const Result<>& read) {
            read ? self->relay_piece(deadline_ms) : self->fail_body(read.error());
          });
    } else {
      std::string messages;
      if (!bytes->empty()) ipc::encode_onto(messages, BodyPiece{std::move(*bytes)});
      if (reader_.is_done()) ipc::encode_onto(messages, BodyEnd{});
      channel_->send(std::move(messages), reader_.is_done(), [self = shared_from_this()] {
        if (!self->reader_.is_done()) self->relay_body();
      });
    }
  }

  void fail_body(const Error& error) {
    channel_->send(ipc::encode(ipc::Failed::from(error)), true, [] {});
  }

  void end() {
    has_ended_ = true;
    connection_->end_request(is_reply_whole_ && stays_open_);
  }

  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<RequestChannel> channel_;
  RequestReader reader_;
  bool is_chunked_ = false;
  bool stays_open_ = false;
  bool is_reply_whole_ = false;
  bool has_ended_ = false;
};

}  // namespace

void relay_request(std::shared_ptr<Connection> connection, std::shared_ptr<RequestChannel> channel,
                   RequestReader reader) {
  std::make_shared<RequestRelay>(std::move(connection), std::move(channel), std::move(reader))
      ->await_server();
}

}  // namespace redoubt::http
