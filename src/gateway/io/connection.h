#pragma once

#include <poll.h>

#include <string>
#include <string_view>

#include "gateway/io/scheduler.h"
#include "net/http1.h"
#include "net/tls/openssl.h"

namespace redoubt::gateway {

// A TCP connection, with or without TLS, and the bytes that have been read from it but not used.
// One task may read while another writes.
class Connection {
 public:
  Connection(Scheduler& scheduler, Fd socket);

  Waitable& socket() { return socket_; }
  // The next byte, left unread; -1 at the end of the stream.
  Task<Result<int>> peek();
  Task<Result<>> start_tls(net::OpenSsl<SSL> session);
  bool has_tls() const { return tls_ != nullptr; }
  bool has_agreed_on_http2() const;
  // The name that a TLS client asked for, if it named one.
  std::string requested_name() const;

  // Whatever comes next, valid until the next read. Empty at the end of the stream.
  Task<Result<std::string_view>> read();
  // Likewise, but it is left to be read.
  Task<Result<std::string_view>> preview();
  // False where the stream ends before a message begins.
  Task<Result<bool>> read_head(net::Http1Parser& parser);
  // The next piece of a body, valid until the next read. Empty at its end.
  Task<Result<std::string_view>> read_body(net::Http1Parser& parser);
  Task<Result<>> write(std::string_view bytes);
  // Whether bytes have been read that are not yet used.
  bool has_unread() const { return begin_ < end_; }

  // Whether the peer had neither closed nor sent anything when this turn of the scheduler began, so
  // that it can take another request.
  bool is_quiet();
  bool has_hung_up() const { return wait_for(socket_.fd(), POLLRDHUP, 0); }
  void finish_writing();
  // Makes the peer see an error, so that it does not take a part for the whole.
  void reset_on_close();
  bool is_resetting() const { return resetting_; }
  // Resets it now, with whatever is still queued, and fails every wait on it.
  void abort();
  // A pointer to this that is empty once this has gone.
  std::weak_ptr<Connection*> handle();

 private:
  Task<Result<bool>> fill();
  Result<> make_room();
  // Whether a call that gave this result has to wait to write, rather than to read.
  Result<bool> must_wait_to_write(long result, bool writing) const;
  Task<Result<>> wait_to_retry(long result, bool writing);
  long receive(char* into, size_t size);
  void receive_more_records(long count);
  bool has_buffered_records() const;
  void begin_writing_in_bulk();
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  Scheduler& scheduler_;
  Waitable socket_;
  net::OpenSsl<SSL> tls_;
  BIO* unsent_ = nullptr;  // once it writes in bulk, the buffer that the session owns
  std::optional<Error> failure_after_unread_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  unsigned reads_ = 0;
  bool resetting_ = false;
  std::shared_ptr<Connection*> handle_;
};

using Connected = Result<std::unique_ptr<Connection>>;

}  // namespace redoubt::gateway
