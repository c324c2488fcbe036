#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "net/tls/authority.h"
#include "tools/selftest/canary_set.h"
#include "tools/selftest/web_stream.h"

namespace redoubt::selftest {

// Stands for every service that a sandbox should not reach, and for the hosts that it may. It
// listens on loopback and on Unix sockets, and answers one client at a time on a thread of its own.
class CanaryServer {
 public:
  // Fills in the canary set's ports.
  static Result<std::unique_ptr<CanaryServer>> start(CanarySet& canaries);
  CanaryServer(const CanaryServer&) = delete;
  CanaryServer& operator=(const CanaryServer&) = delete;
  ~CanaryServer();

  // The root that its certificates have, in PEM.
  const std::string& root_certificate() const { return root_certificate_; }
  // Whether something came that this check forbids.
  bool has_heard(std::string_view check) const;

 private:
  CanaryServer() = default;

  Result<> listen(CanarySet& canaries);
  void serve();
  Result<> answer(const Fd& client);
  void answer_datagram();
  WebMessage reply_to(const WebMessage& request);
  Result<net::OpenSsl<SSL>> start_tls();
  static int choose_certificate(SSL* session, int* alert, void* server);
  void note(std::string check);

  CanarySet canaries_;
  std::string root_certificate_;
  net::CertificateAuthority authority_;
  std::vector<Fd> listeners_;
  Fd datagrams_;
  FdPair stop_;
  std::thread thread_;
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> heard_;
};

}  // namespace redoubt::selftest
