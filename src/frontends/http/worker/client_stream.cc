#include "frontends/http/worker/client_stream.h"

#include <netinet/tcp.h>

#include "net/tls/openssl.h"

namespace redoubt::http {

Result<asio::ssl::context> load_server_tls(const WorkerSetup& setup) {
  asio::ssl::context context(TRY(net::make_context(TLS_server_method())).release());
  // Otherwise an encrypted key would be asked about at the terminal.
  SSL_CTX_set_default_passwd_cb(context.native_handle(), [](char*, int, int, void*) { return 0; });
  error_code error;
  if (context.use_certificate_chain(asio::buffer(setup.certificate.text), error)) {
    return fail_input(
        concat("cannot use the certificate ", setup.certificate.path, ": ", error.message()),
        "give --tls-cert a PEM file, with the server's own certificate first");
  }
  if (context.use_private_key(asio::buffer(setup.key.text), asio::ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    return fail_input(concat("cannot use the key ", setup.key.path, ": ",
                             error ? error.message() : "it is not the certificate's"),
                      "give --tls-key that certificate's key, in PEM and with no passphrase");
  }
  return context;
}

ClientStream::ClientStream(Socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
  const int on = 1;
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (tls != nullptr) tls_.emplace(socket_, *tls);
}

void ClientStream::handshake(Handler done) {
  if (!tls_) {
    done({}, 0);
    return;
  }
  tls_->async_handshake(asio::ssl::stream_base::server,
                        [done = std::move(done)](const error_code& error) { done(error, 0); });
}

void ClientStream::read_some(asio::mutable_buffer buffer, Handler done) {
  if (tls_) {
    tls_->async_read_some(buffer, std::move(done));
  } else {
    socket_.async_read_some(buffer, std::move(done));
  }
}

void ClientStream::write_some(asio::const_buffer buffer, Handler done) {
  if (tls_) {
    tls_->async_write_some(buffer, std::move(done));
  } else {
    socket_.async_write_some(buffer, std::move(done));
  }
}

void ClientStream::linger(Handler done) {
  if (!tls_) {
    end_sending(std::move(done));
    return;
  }
  // With this flag, OpenSSL sends its close_notify and does not wait for the client's.
  SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
  tls_->async_shutdown(
      [this, done = std::move(done)](const error_code& /*error*/) { end_sending(done); });
}

void ClientStream::end_sending(Handler done) {
  error_code ignored;
  ignore_failure(socket_.cancel(ignored));
  ignore_failure(socket_.shutdown(Socket::shutdown_send, ignored));
  discard_input(std::move(done));
}

void ClientStream::discard_input(Handler done) {
  socket_.async_read_some(asio::mutable_buffer(discarded_.data(), discarded_.size()),
                          Handler([this, done = std::move(done)](const error_code& error, size_t) {
                            if (error) {
                              done({}, 0);
                            } else {
                              discard_input(done);
                            }
                          }));
}

void ClientStream::close() {
  error_code ignored;
  ignore_failure(socket_.close(ignored));
}

}  // namespace redoubt::http
