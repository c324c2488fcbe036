#include "gateway/io/connection.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "confine/gateway_descriptors.h"
#include "gateway/io/socket_bio.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kFirstBufferSize = 16 * size_t{1024};
constexpr size_t kMaxBufferSize = 2 * net::kMaxHeadSize;
constexpr unsigned kReadsPerTurn = 16;
constexpr long kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;
// A connection that is written much sends several TLS records with each system call.
constexpr long kBulkSize = 4 * (kRecordSize + SSL3_RT_MAX_ENCRYPTED_OVERHEAD);

}  // namespace

Connection::Connection(Scheduler& scheduler, Fd socket)
    : scheduler_(scheduler), socket_(scheduler, std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.fd(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  // Routers forget a connection on which a model has been thinking in silence.
  const int idle_seconds = 60;
  setsockopt(socket_.fd(), IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
}

Result<bool> Connection::must_wait_to_write(long result, bool writing) const {
  if (!tls_) {
    if (errno != EAGAIN && errno != EINTR) return fail_errno("the connection failed");
    return writing;
  }
  const int error = SSL_get_error(tls_.get(), static_cast<int>(result));
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
    return net::fail_openssl("TLS");
  return error == SSL_ERROR_WANT_WRITE;
}

Task<Result<>> Connection::wait_to_retry(long result, bool writing) {
  Result<bool> to_write = must_wait_to_write(result, writing);
  CO_CHECK(to_write);
  if (*to_write) co_return co_await socket_.writable();
  co_return co_await socket_.readable();
}

Task<Result<int>> Connection::peek() {
  while (true) {
    unsigned char byte = 0;
    const long count = recv(socket_.fd(), &byte, 1, MSG_PEEK);
    if (count >= 0) co_return count == 0 ? -1 : byte;
    if (errno == EAGAIN) socket_.note_drained();
    Result<> waited = co_await wait_to_retry(count, false);
    CO_CHECK(waited);
  }
}

Task<Result<>> Connection::start_tls(net::OpenSsl<SSL> session) {
  if (!unread().empty()) co_return fail("bytes arrived before the TLS handshake");
  tls_ = std::move(session);
  BIO* const wire = make_socket_bio(socket_).release();
  if (wire == nullptr) co_return net::fail_openssl("cannot start TLS");
  SSL_set_bio(tls_.get(), wire, wire);
  SSL_set_read_ahead(tls_.get(), 1);
  while (true) {
    const int result = SSL_do_handshake(tls_.get());
    if (result == 1) co_return Result<>();
    const int error = SSL_get_error(tls_.get(), result);
    if (error == SSL_ERROR_SYSCALL || error == SSL_ERROR_ZERO_RETURN) {
      ERR_clear_error();
      co_return fail(ErrorKind::kNoReply, "TLS: the connection was closed");
    }
    Result<> waited = co_await wait_to_retry(result, false);
    if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
      co_return fail(
          concat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict)));
    }
    CO_CHECK(waited);
  }
}

bool Connection::has_agreed_on_http2() const {
  const unsigned char* name = nullptr;
  unsigned length = 0;
  if (tls_) SSL_get0_alpn_selected(tls_.get(), &name, &length);
  return std::string_view(reinterpret_cast<const char*>(name), length) == "h2";
}

std::string Connection::requested_name() const {
  const char* name = tls_ ? SSL_get_servername(tls_.get(), TLSEXT_NAMETYPE_host_name) : nullptr;
  return name != nullptr ? name : "";
}

// As recv: 0 at the end of the stream, and negative for wait_to_retry.
long Connection::receive(char* into, size_t size) {
  if (!tls_) return socket_.receive(into, size);
  const int count = SSL_read(tls_.get(), into, static_cast<int>(size));
  return count == 0 && SSL_get_error(tls_.get(), 0) != SSL_ERROR_ZERO_RETURN ? -1 : count;
}

// The peer's notice that it has finished counts as one.
bool Connection::has_buffered_records() const {
  return tls_ && (SSL_has_pending(tls_.get()) == 1 ||
                  (SSL_get_shutdown(tls_.get()) & SSL_RECEIVED_SHUTDOWN) != 0);
}

// OpenSSL gives one record at a time, and a full one is seldom the last. An end or a failure is for
// the next read to find.
void Connection::receive_more_records(long count) {
  while (tls_ && end_ < buffer_.size() && (count == kRecordSize || has_buffered_records())) {
    count = receive(buffer_.data() + end_, buffer_.size() - end_);
    if (count < 0) {
      if (const Result<bool> waits = must_wait_to_write(count, false); !waits)
        failure_after_unread_ = waits.error();
    }
    if (count <= 0) return;
    end_ += count;
  }
}

Result<> Connection::make_room() {
  const bool was_full = end_ == buffer_.size();
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (was_full && buffer_.size() < kMaxBufferSize) {
    buffer_.resize(std::max(kFirstBufferSize, 2 * buffer_.size()));
  }
  if (end_ == buffer_.size())
    return fail(ErrorKind::kHeadTooLarge, "a line of the message is too long");
  return {};
}

Task<Result<bool>> Connection::fill() {
  if (failure_after_unread_) co_return Failure(*failure_after_unread_);
  if (socket_.is_drained() && !has_buffered_records()) {
    Result<> waited = co_await socket_.readable();
    CO_CHECK(waited);
  } else if (++reads_ % kReadsPerTurn == 0) {
    co_await scheduler_.yield();
  }
  // A peer that always has more to say would otherwise never be timed out or interrupted.
  Result<> ready = socket_.check_not_expired();
  if (ready) ready = make_room();
  while (ready) {
    const long count = receive(buffer_.data() + end_, buffer_.size() - end_);
    if (count >= 0) {
      end_ += count;
      if (count > 0) receive_more_records(count);
      co_return count > 0;
    }
    ready = co_await wait_to_retry(count, false);
  }
  co_return Failure(std::move(ready.error()));
}

Task<Result<std::string_view>> Connection::preview() {
  if (unread().empty()) {
    Result<bool> filled = co_await fill();
    CO_CHECK(filled);
  }
  co_return unread();
}

Task<Result<std::string_view>> Connection::read() {
  const Result<std::string_view> bytes = co_await preview();
  begin_ = end_;
  co_return bytes;
}

Task<Result<bool>> Connection::read_head(net::Http1Parser& parser) {
  bool begun = false;
  while (true) {
    begun = begun || !unread().empty();
    Result<size_t> used = parser.feed(unread());
    CO_CHECK(used);
    begin_ += *used;
    if (parser.has_head()) co_return true;
    const Result<bool> filled = co_await fill();
    if (filled && *filled) continue;
    if (!begun) co_return false;
    co_return Failure(filled ? fail("the connection closed within the headers").value()
                             : filled.error());
  }
}

Task<Result<std::string_view>> Connection::read_body(net::Http1Parser& parser) {
  while (!parser.is_done()) {
    Result<size_t> used = parser.feed(unread());
    CO_CHECK(used);
    begin_ += *used;
    if (const std::string_view piece = parser.take_body(); !piece.empty()) co_return piece;
    if (*used > 0 || parser.is_done()) continue;
    Result<bool> filled = co_await fill();
    CO_CHECK(filled);
    if (*filled) continue;
    Result<> ended = parser.feed_end_of_stream();
    CO_CHECK(ended);
  }
  co_return std::string_view();
}

// Without the memory for it, each record is sent on its own.
void Connection::begin_writing_in_bulk() {
  net::OpenSsl<BIO> buffer(BIO_new(BIO_f_buffer()));
  net::OpenSsl<BIO> wire = make_socket_bio(socket_);
  if (!buffer || !wire || BIO_set_write_buffer_size(buffer.get(), kBulkSize) != 1) return;
  unsent_ = BIO_push(buffer.release(), wire.release());
  SSL_set0_wbio(tls_.get(), unsent_);
}

Task<Result<>> Connection::write(std::string_view bytes) {
  if (tls_ && unsent_ == nullptr && std::ssize(bytes) > kRecordSize) begin_writing_in_bulk();
  while (!bytes.empty()) {
    const long count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                            : send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(count);
      continue;
    }
    Result<> waited = co_await wait_to_retry(count, true);
    CO_CHECK(waited);
  }
  while (unsent_ != nullptr && BIO_flush(unsent_) <= 0) {
    if (!BIO_should_retry(unsent_)) co_return net::fail_openssl("TLS");
    Result<> waited = co_await socket_.writable();
    CO_CHECK(waited);
  }
  co_return Result<>();
}

bool Connection::is_quiet() {
  char byte = 0;
  if (has_unread() || failure_after_unread_) return false;
  if (socket_.is_drained() && !has_buffered_records()) return true;
  // It may be no more than a session ticket.
  if (receive(&byte, 1) >= 0) return false;
  const bool quiet = tls_ ? SSL_get_error(tls_.get(), -1) == SSL_ERROR_WANT_READ : errno == EAGAIN;
  ERR_clear_error();
  return quiet;
}

void Connection::finish_writing() {
  if (resetting_) return;
  if (tls_) SSL_shutdown(tls_.get());
  ERR_clear_error();
  shutdown(socket_.fd(), SHUT_WR);
}

// Only closing drops the send queue. dup3 closes, and keeps the descriptor's number from reuse.
void Connection::abort() {
  reset_on_close();
  ignore_failure(dup3(confine::kUnconnectedFd, socket_.fd(), O_CLOEXEC));
  socket_.note_broken();
  socket_.expire_now();
}

std::weak_ptr<Connection*> Connection::handle() {
  if (!handle_) handle_ = std::make_shared<Connection*>(this);
  return handle_;
}

void Connection::reset_on_close() {
  resetting_ = true;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace redoubt::gateway
