#pragma once

#include <list>

#include "gateway/http/http2_connection.h"
#include "gateway/http/request.h"
#include "gateway/supervisor_link.h"
#include "gateway/tls/certificate_requests.h"
#include "net/tls/server_verifier.h"

namespace redoubt::gateway {

// Connections to servers. One is only ever used for the name that it was verified for, and at the
// addresses that were checked for this request.
class ServerPool {
 public:
  ServerPool(Scheduler& scheduler, SupervisorLink& supervisor, const net::ServerVerifier& verifier)
      : scheduler_(scheduler), supervisor_(supervisor), verifier_(verifier) {}

  enum class Version : uint8_t {
    kBest,  // what the server prefers over TLS, and HTTP/1 without
    kHttp1,
    kHttp2,  // without TLS, where only the client knows that the server speaks it
  };
  struct Place {
    Destination destination;
    uint64_t route = 0;  // see Access
    Version version = Version::kBest;
    auto operator<=>(const Place&) const = default;
  };
  struct Lease {
    std::unique_ptr<HttpStream> stream;
    bool is_reused = false;
  };
  Task<Result<Lease>> open_stream(const Place& place);
  CertificateRequests& certificate_requests() { return certificate_requests_; }

  // For a connection to this host that was made elsewhere, so that `abort` reaches it too.
  void track(const net::HostName& host, Connection& connection);
  // Resets every connection to these hosts, and closes all that are idle.
  void abort(const Strings& hosts);

  // Closes those that have been idle for too long. It never returns.
  Task<> sweep();

 private:
  class PooledStream;
  struct Idle {
    Place place;
    std::unique_ptr<Connection> connection;
    int64_t since_ms = 0;
  };

  std::unique_ptr<HttpStream> reuse(const Place& place);
  Task<Result<Lease>> connect(const Place& place);
  void keep(Place place, std::unique_ptr<Connection> connection);

  Scheduler& scheduler_;
  SupervisorLink& supervisor_;
  const net::ServerVerifier& verifier_;
  CertificateRequests certificate_requests_;
  Budget window_budget_{64 * kMiB};
  std::list<Idle> idle_;  // the latest first
  std::multimap<Place, std::shared_ptr<Http2Connection>> multiplexed_;
  std::vector<std::pair<std::string, std::weak_ptr<Connection*>>> tracked_;  // by host
  // Requests that wait to see whether a connection that is being made can carry them too.
  std::map<Place, std::vector<Event*>> waiting_;
};

}  // namespace redoubt::gateway
