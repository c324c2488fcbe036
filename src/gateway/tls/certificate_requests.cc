#include "gateway/tls/certificate_requests.h"

#include <openssl/ssl.h>

namespace redoubt::gateway {

void CertificateRequests::watch(SSL* session, const net::HostName& host, uint16_t port) {
  // A client's callback runs when a CertificateRequest has arrived.
  const auto on_request = [](SSL* /*session*/, void* server) {
    static_cast<Server*>(server)->has_asked = true;
    return 1;
  };
  SSL_set_cert_cb(session, on_request, &servers_[{host, port}]);
}

bool CertificateRequests::explains(const net::HostName& host, uint16_t port, int status) {
  // 496 is nginx's own, which it sends as 400 unless told otherwise.
  constexpr int kRefusals[] = {0, 400, 401, 403, 496};
  const auto found = servers_.find({host, port});
  if (found == servers_.end()) return false;
  Server& server = found->second;
  server.has_served = server.has_served || !contains(kRefusals, status);
  return server.has_asked && !server.has_served;
}

}  // namespace redoubt::gateway
