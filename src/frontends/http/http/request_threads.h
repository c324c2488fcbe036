#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "frontends/http/http/round_trip.h"

namespace redoubt::http {

// Gives each request a channel and a thread, up to a limit, since routes block.
class RequestThreads {
 public:
  using Handler = std::function<void(RoundTrip&)>;
  RequestThreads(size_t most, Handler handler) : most_(most), handler_(std::move(handler)) {}

  // Gives the worker's end of the channel.
  Result<Fd> start();
  // Ends the streams, and lets other requests finish. False if some are still under way.
  bool close_all();

 private:
  static void* run_thread(void* start);

  const size_t most_;
  const Handler handler_;
  std::mutex mutex_;
  std::condition_variable one_ended_;
  std::set<int> channels_;
};

}  // namespace redoubt::http
