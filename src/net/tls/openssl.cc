#include "net/tls/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace redoubt::net {

void OpenSslDeleter::operator()(BIO* object) const {
  BIO_free(object);
}
void OpenSslDeleter::operator()(EVP_PKEY* object) const {
  EVP_PKEY_free(object);
}
void OpenSslDeleter::operator()(SSL* object) const {
  SSL_free(object);
}
void OpenSslDeleter::operator()(SSL_CTX* object) const {
  SSL_CTX_free(object);
}
void OpenSslDeleter::operator()(X509* object) const {
  X509_free(object);
}

Failure fail_openssl(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail(concat(what, ": ", reason != nullptr ? reason : "the connection was closed"));
}

Result<OpenSsl<SSL_CTX>> make_context(const SSL_METHOD* method) {
  OpenSsl<SSL_CTX> context(SSL_CTX_new(method));
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1) {
    return fail_openssl("cannot set up TLS");
  }
  // Many peers just close. HTTP's own framing shows whether a message was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  return context;
}

std::string hashed_name(const X509_NAME* subject) {
  const unsigned long hash = X509_NAME_hash_ex(subject, nullptr, nullptr, nullptr);
  return to_hex(std::string{static_cast<char>(hash >> 24), static_cast<char>(hash >> 16),
                            static_cast<char>(hash >> 8), static_cast<char>(hash)});
}

OpenSsl<BIO> read_from(std::string_view text) {
  return OpenSsl<BIO>(
      BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

OpenSsl<X509> read_certificate(const OpenSsl<BIO>& source) {
  OpenSsl<X509> certificate(PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr));
  ERR_clear_error();
  return certificate;
}

}  // namespace redoubt::net
