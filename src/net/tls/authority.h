#pragma once

#include <map>
#include <string>

#include "net/host_name.h"
#include "net/tls/openssl.h"

namespace redoubt::net {

// The certificate authority that sandboxes trust, and nothing else does.
class CertificateAuthority {
 public:
  struct Created {
    std::string certificate;  // PEM
    std::string key;          // PEM
    std::string hashed_name;  // what OpenSSL looks for in a directory of certificates
  };
  static Result<Created> create();
  // Whether the certificate is intact, and the key and the name are its own.
  static bool is_whole(const Created& parts);
  // From the certificate followed by its key.
  static Result<CertificateAuthority> load(std::string_view pem);

  // A server session that answers as this host.
  Result<OpenSsl<SSL>> answer_as(const HostName& host);

 private:
  OpenSsl<X509> certificate_;
  OpenSsl<EVP_PKEY> key_;
  OpenSsl<EVP_PKEY> leaf_key_;
  OpenSsl<SSL_CTX> context_;
  std::map<HostName, OpenSsl<X509>> leaves_;
};

}  // namespace redoubt::net
