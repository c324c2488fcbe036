#pragma once

#include "frontends/http/worker/request_channel.h"
#include "frontends/http/worker/request_reader.h"

namespace redoubt::http {

// One client's connection. It reads the head of each request, and hands the rest to relay_request.
// No wait for the client is without a timeout.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Clock = std::chrono::steady_clock;
  struct Owner {
    std::function<void()> want_channel;  // to be answered with take_channel
    std::function<void()> forget;
  };

  Connection(Socket socket, asio::ssl::context* tls, Owner owner);

  // For its owner.
  void start();
  // An empty descriptor means that the server has no room.
  void take_channel(Fd socket);
  void note_hang_up();
  // Since when it has been without an authenticated request; Clock::time_point::max() within one.
  Clock::time_point waiting_since() const { return waiting_since_; }
  // Closes it now, or after the reply that is under way.
  void stop();
  void close();

  // For the relay of the current request.
  ClientStream& stream() { return stream_; }
  std::string& unread() { return unread_; }
  void note_authenticated() { waiting_since_ = Clock::time_point::max(); }
  // Adds to `unread`. The deadline is on the steady clock. After a failure, nothing more is read.
  void read_more(int64_t deadline_ms, std::function<void(Result<>)> done);
  // It closes the connection, and does not call `then`, if the client does not take the bytes.
  void write(std::string bytes, std::function<void()> then);
  // These close the connection unless they are called again, or cancel_timeout is, in time.
  void expect_write();
  void expect_close();
  void cancel_timeout() { close_timeout_.cancel(); }
  void end_request(bool is_reusable);

 private:
  void await_request();
  void read_head(int64_t deadline_ms);
  void end_read(const Result<>& result);
  void write_from(size_t offset, std::function<void()> then);
  void refuse(const Error& error);
  void close_after(int64_t milliseconds);

  ClientStream stream_;
  const Owner owner_;
  Timeout read_timeout_;
  Timeout close_timeout_;
  std::function<void(Result<>)> on_read_;
  std::array<char, kPieceSize> block_;
  std::string unread_;
  std::string unsent_;
  RequestReader reader_;
  RequestHead head_;                         // until there is a channel to send it on
  std::shared_ptr<RequestChannel> channel_;  // within a request
  Clock::time_point waiting_since_ = Clock::now();
  bool has_hung_up_ = false;
  bool is_stopping_ = false;
  bool is_closed_ = false;
};

}  // namespace redoubt::http
