#pragma once

#include <memory>
#include <string_view>

#include <openssl/types.h>

#include "base/result.h"

struct ssl_method_st;

namespace redoubt::net {

struct OpenSslDeleter {
  void operator()(BIO* object) const;
  void operator()(EVP_PKEY* object) const;
  void operator()(SSL* object) const;
  void operator()(SSL_CTX* object) const;
  void operator()(X509* object) const;
};

template <typename T>
using OpenSsl = std::unique_ptr<T, OpenSslDeleter>;

// The failure that OpenSSL has just reported. It clears OpenSSL's queue of errors.
Failure fail_openssl(std::string_view what);

// For ALPN, the better first.
constexpr unsigned char kHttpProtocols[] = {2, 'h', '2', 8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

// With the settings that both sides of the gateway share.
Result<OpenSsl<SSL_CTX>> make_context(const ssl_method_st* method);

// The name, less its suffix, of a certificate's file in a hashed directory.
std::string hashed_name(const X509_NAME* subject);

// The text must outlive it.
OpenSsl<BIO> read_from(std::string_view text);
// The next certificate in PEM, or null.
OpenSsl<X509> read_certificate(const OpenSsl<BIO>& source);

}  // namespace redoubt::net
