#include "frontends/http/worker/request_channel.h"

#include <boost/asio/write.hpp>

namespace redoubt::http {
namespace {

// How long a server that takes none of the body is left unaware that the client has gone.
constexpr int64_t kStallTimeoutMs = 5'000;

}  // namespace

RequestChannel::RequestChannel(const asio::any_io_executor& executor, Fd socket)
    : socket_(executor, asio::generic::stream_protocol(AF_UNIX, 0), socket.release()),
      stall_timeout_(executor) {}

void RequestChannel::send(std::string messages, bool ends_request, std::function<void()> then) {
  const auto bytes = std::make_shared<const std::string>(std::move(messages));
  asio::async_write(socket_, asio::buffer(*bytes),
                    [self = shared_from_this(), bytes, ends_request, then = std::move(then)](
                        const error_code& error, size_t /*count*/) {
                      if (error) return;
                      self->has_sent_request_ = self->has_sent_request_ || ends_request;
                      if (self->is_client_gone_) self->note_client_gone();
                      then();
                    });
}

std::optional<ipc::Frame> RequestChannel::next() {
  return received_.next().value_or(std::nullopt);
}

void RequestChannel::read_more(std::function<void(bool)> done) {
  socket_.async_read_some(asio::buffer(block_), [self = shared_from_this(), done = std::move(done)](
                                                    const error_code& error, size_t count) {
    self->received_.add({self->block_.data(), count});
    done(!error);
  });
}

void RequestChannel::note_client_gone() {
  is_client_gone_ = true;
  if (has_sent_request_) {
    shut_down_sending();
  } else {
    stall_timeout_.start(kStallTimeoutMs, [this] { shut_down_sending(); });
  }
}

void RequestChannel::shut_down_sending() {
  error_code ignored;
  ignore_failure(socket_.shutdown(Socket::shutdown_send, ignored));
}

void RequestChannel::close() {
  error_code ignored;
  ignore_failure(socket_.close(ignored));
}

}  // namespace redoubt::http
