#pragma once

#include <map>
#include <memory>
#include <string>

#include "net/host_name.h"
#include "net/tls/openssl.h"

namespace redoubt::net {

// Where Debian, Red Hat (Fedora 44 has only the second of its paths), SUSE and Alpine keep their
// root certificates.
constexpr const char* kRootBundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                        "/etc/pki/tls/cert.pem",
                                        "/etc/ssl/ca-bundle.pem",
                                        "/etc/ssl/cert.pem"};
// Where this system keeps all its root certificates in one file, or nothing.
std::string system_root_bundle();
constexpr const char* kSystemRootDirectory = "/etc/ssl/certs";

// Refuses a file of roots that has no certificate in it.
Result<> check_roots(std::string_view pem);

// Checks servers against the system's roots and the policy's.
class ServerVerifier {
 public:
  // Reads all that it will need, since the confined gateway can open no file.
  static Result<ServerVerifier> load(std::string_view extra_roots);

  // A client session whose handshake fails unless the server proves to be this host.
  Result<OpenSsl<SSL>> expect(const HostName& host, bool offers_http2) const;

  // Parsing every root takes longer than most requests do, so each waits until it is needed.
  using UnparsedRoots = std::multimap<std::string, std::string>;

 private:
  std::unique_ptr<UnparsedRoots> unparsed_ = std::make_unique<UnparsedRoots>();
  OpenSsl<SSL_CTX> context_;
};

}  // namespace redoubt::net
