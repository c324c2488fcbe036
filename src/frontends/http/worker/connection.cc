#include "frontends/http/worker/connection.h"

#include "base/clock.h"
#include "frontends/http/worker/reply_text.h"
#include "frontends/http/worker/request_relay.h"

namespace redoubt::http {
namespace {

// For a request's head, from its first byte; and for a TLS handshake.
constexpr int64_t kHeadTimeoutMs = 5'000;
constexpr int64_t kIdleTimeoutMs = 120'000;
// Long, since a program may well be busy with the output that it has got so far.
constexpr int64_t kWriteTimeoutMs = 300'000;
constexpr int64_t kLingerMs = 5'000;

}  // namespace

Connection::Connection(Socket socket, asio::ssl::context* tls, Owner owner)
    : stream_(std::move(socket), tls),
      owner_(std::move(owner)),
      read_timeout_(stream_.get_executor()),
      close_timeout_(stream_.get_executor()) {}

void Connection::start() {
  close_after(kHeadTimeoutMs);
  stream_.handshake([self = shared_from_this()](const error_code& error, size_t /*count*/) {
    self->cancel_timeout();
    error ? self->close() : self->await_request();
  });
}

void Connection::await_request() {
  if (!unread_.empty()) {
    read_head(steady_clock_ms() + kHeadTimeoutMs);
    return;
  }
  read_more(steady_clock_ms() + kIdleTimeoutMs,
            [this](const Result<>& read) { read ? await_request() : close(); });
}

void Connection::read_head(int64_t deadline_ms) {
  auto head = reader_.read_head(unread_);
  if (!head) {
    refuse(head.error());
  } else if (*head) {
    head_ = std::move(**head);
    owner_.want_channel();
  } else {
    read_more(deadline_ms, [this, deadline_ms](const Result<>& read) {
      read ? read_head(deadline_ms) : refuse(read.error());
    });
  }
}

void Connection::take_channel(Fd socket) {
  if (!socket) {
    refuse(
        {.message = "the server has no room for another request", .kind = ErrorKind::kOverloaded});
    return;
  }
  channel_ = std::make_shared<RequestChannel>(stream_.get_executor(), std::move(socket));
  channel_->send(ipc::encode(std::exchange(head_, {})), reader_.is_done(), [] {});
  if (has_hung_up_) channel_->note_client_gone();
  relay_request(shared_from_this(), channel_, std::exchange(reader_, {}));
}

void Connection::refuse(const Error& error) {
  write(serialize_error(error, reader_.is_head_request()), [this] { end_request(false); });
}

void Connection::end_request(bool is_reusable) {
  if (channel_) std::exchange(channel_, nullptr)->close();
  waiting_since_ = Clock::now();
  if (is_stopping_ || is_closed_) {
    close();
  } else if (is_reusable) {
    await_request();
  } else {
    on_read_ = nullptr;
    expect_close();
    stream_.linger([self = shared_from_this()](const error_code&, size_t) { self->close(); });
  }
}

void Connection::read_more(int64_t deadline_ms, std::function<void(Result<>)> done) {
  on_read_ = std::move(done);
  read_timeout_.start(deadline_ms - steady_clock_ms(), [this] {
    end_read(fail(ErrorKind::kTooSlow, "the rest of the request did not come in time"));
  });
  stream_.read_some(
      asio::buffer(block_), [self = shared_from_this()](const error_code& error, size_t count) {
        self->unread_.append(self->block_.data(), count);
        self->end_read(error ? fail_input("the request breaks off", "send all of it") : Result<>());
      });
}

void Connection::end_read(const Result<>& result) {
  read_timeout_.cancel();
  const auto done = std::exchange(on_read_, nullptr);
  if (done && !is_closed_) done(result);
}

void Connection::write(std::string bytes, std::function<void()> then) {
  unsent_ = std::move(bytes);
  write_from(0, std::move(then));
}

// Not async_write, since the timeout is for a client that takes nothing at all.
void Connection::write_from(size_t offset, std::function<void()> then) {
  if (offset == unsent_.size()) {
    cancel_timeout();
    then();
    return;
  }
  expect_write();
  stream_.write_some(asio::buffer(unsent_) + offset,
                     [self = shared_from_this(), offset, then = std::move(then)](
                         const error_code& error, size_t count) {
                       error ? self->close() : self->write_from(offset + count, then);
                     });
}

void Connection::expect_write() {
  close_after(kWriteTimeoutMs);
}

void Connection::expect_close() {
  close_after(kLingerMs);
}

void Connection::close_after(int64_t milliseconds) {
  close_timeout_.start(milliseconds, [this] { close(); });
}

void Connection::note_hang_up() {
  has_hung_up_ = true;
  if (channel_) channel_->note_client_gone();
}

void Connection::stop() {
  is_stopping_ = true;
  if (!channel_) close();
}

void Connection::close() {
  if (std::exchange(is_closed_, true)) return;
  const auto self = shared_from_this();
  stream_.close();
  if (channel_) channel_->close();
  owner_.forget();
}

}  // namespace redoubt::http
