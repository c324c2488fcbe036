#pragma once

#include <map>
#include <string>

#include "net/host_name.h"
#include "net/tls/openssl.h"

namespace redoubt::gateway {

// Which servers have asked for a client certificate, of which the gateway has none. Asking is not
// yet demanding, and a demand fails in several ways: within the handshake in TLS 1.2, by an alert
// or a reset after it in TLS 1.3, and at some servers by an HTTP status. So a failure is put down
// to the certificate where the server has asked for one, and has served no request without.
class CertificateRequests {
 public:
  // Before the session's handshake.
  void watch(SSL* session, const net::HostName& host, uint16_t port);
  // Takes how a request ended, with a status of 0 for no reply. True where the server seems to have
  // turned it away for want of a certificate.
  bool explains(const net::HostName& host, uint16_t port, int status);

 private:
  struct Server {
    bool has_asked = false;
    bool has_served = false;
  };

  std::map<std::pair<net::HostName, uint16_t>, Server> servers_;
};

}  // namespace redoubt::gateway
