#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "frontends/http/http/round_trip.h"

namespace redoubt::http {

// Gives each connection a thread, up to a limit. At the limit, a new connection takes the place of
// the one that has waited longest for a request, so those who say nothing keep nobody out.
class ClientConnections {
 public:
  // It calls `keep` once the request has shown a token. Until then the connection counts as
  // waiting.
  using Handler = std::function<void(RoundTrip&, const std::function<void()>& keep)>;
  // `tls` may be null.
  ClientConnections(size_t most, SSL_CTX* tls, Handler handler);

  void accept_from(int listener);
  size_t count();
  // Ends the streams, and lets other requests finish. False if some are still under way.
  bool close_all();

 private:
  static void* run_thread(void* start);
  bool admit(int fd);
  void converse(int fd);
  void note_waiting(int fd, bool is_waiting);
  void forget(int fd);

  const size_t most_;
  SSL_CTX* const tls_;
  const Handler handler_;
  std::mutex mutex_;
  std::condition_variable one_closed_;
  // By descriptor: its place in the order in which they began to wait, or 0 within a request.
  std::map<int, uint64_t> open_;
  uint64_t last_place_ = 0;
};

}  // namespace redoubt::http
