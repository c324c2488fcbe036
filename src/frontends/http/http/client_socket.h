#pragma once

#include "base/fd.h"
#include "net/tls/openssl.h"

namespace redoubt::http {

// One client's connection, with or without TLS. No call waits for ever: a client that is too slow
// is the error ETIMEDOUT. Deadlines are on the steady clock.
class ClientSocket {
 public:
  // `fd` does not block, and stays the caller's. `tls` may be null.
  static Result<ClientSocket> accept(int fd, SSL_CTX* tls, int64_t deadline_ms);

  int fd() const { return fd_; }
  // Adds to `buffer`. The end of the stream is the error EPIPE.
  Result<> read(std::string& buffer, int64_t deadline_ms);
  Result<> write(std::string_view bytes);
  // Lets a client that is still sending get to read its reply, which a reset would destroy.
  void linger();

 private:
  explicit ClientSocket(int fd) : fd_(fd) {}
  // After a call that made no progress and gave `status`: waits until it is worth repeating.
  Result<> await(long status, short events, int64_t deadline_ms) const;

  int fd_;
  net::OpenSsl<SSL> tls_;
};

Result<net::OpenSsl<SSL_CTX>> load_server_tls(const std::string& certificate,
                                              const std::string& key);

}  // namespace redoubt::http
