#include "frontends/http/http/client_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/clock.h"

namespace redoubt::http {
namespace {

// Long, since a program may well be busy with the output that it has got so far.
constexpr int64_t kWriteTimeoutMs = 300'000;
constexpr int64_t kLingerMs = 5'000;
constexpr size_t kSocketBlock = 65536;

Failure hung_up() {
  return fail_with_errno(EPIPE, "the client has gone");
}

}  // namespace

Result<ClientSocket> ClientSocket::accept(int fd, SSL_CTX* tls, int64_t deadline_ms) {
  ClientSocket socket(fd);
  if (tls == nullptr) return socket;
  socket.tls_.reset(SSL_new(tls));
  if (!socket.tls_ || SSL_set_fd(socket.tls_.get(), fd) != 1)
    return net::fail_openssl("cannot set up TLS");
  while (true) {
    const int status = SSL_accept(socket.tls_.get());
    if (status == 1) return socket;
    TRY(socket.await(status, POLLIN, deadline_ms));
  }
}

Result<> ClientSocket::await(long status, short events, int64_t deadline_ms) const {
  if (tls_) {
    const int wanted = SSL_get_error(tls_.get(), static_cast<int>(status));
    ERR_clear_error();
    if (wanted != SSL_ERROR_WANT_READ && wanted != SSL_ERROR_WANT_WRITE) return hung_up();
    events = wanted == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  } else if (status == 0 || (errno != EAGAIN && errno != EINTR)) {
    return hung_up();
  }
  const int64_t left = deadline_ms - steady_clock_ms();
  if (left > 0 && wait_for(fd_, events, static_cast<int>(left))) return {};
  return fail_with_errno(ETIMEDOUT, "the client is too slow");
}

Result<> ClientSocket::read(std::string& buffer, int64_t deadline_ms) {
  std::array<char, kSocketBlock> block;
  while (true) {
    const long count = tls_ ? SSL_read(tls_.get(), block.data(), kSocketBlock)
                            : recv(fd_, block.data(), block.size(), 0);
    if (count > 0) {
      buffer.append(block.data(), count);
      return {};
    }
    TRY(await(count, POLLIN, deadline_ms));
  }
}

Result<> ClientSocket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const long count = tls_ ? SSL_write(tls_.get(), bytes.data(),
                                        static_cast<int>(std::min(bytes.size(), kSocketBlock)))
                            : send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(count);
    } else {
      TRY(await(count, POLLOUT, steady_clock_ms() + kWriteTimeoutMs));
    }
  }
  return {};
}

void ClientSocket::linger() {
  if (tls_) SSL_shutdown(tls_.get());
  tls_.reset();
  shutdown(fd_, SHUT_WR);
  const int64_t deadline_ms = steady_clock_ms() + kLingerMs;
  std::string unwanted;
  while (steady_clock_ms() < deadline_ms && read(unwanted, deadline_ms)) unwanted.clear();
}

Result<net::OpenSsl<SSL_CTX>> load_server_tls(const std::string& certificate,
                                              const std::string& key) {
  net::OpenSsl<SSL_CTX> context = TRY(net::make_context(TLS_server_method()));
  // Otherwise an encrypted key would be asked about at the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) != 1) {
    return fail_input(
        net::fail_openssl("cannot use the certificate " + certificate).value().message,
        "give --tls-cert a PEM file, with the server's own certificate first");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return fail_input(net::fail_openssl("cannot use the key " + key).value().message,
                      "give --tls-key that certificate's key, in PEM and with no passphrase");
  }
  return context;
}

}  // namespace redoubt::http
