#pragma once

#include <atomic>

#include "confine/worker.h"
#include "frontends/http/http/request_threads.h"

namespace redoubt::http {

// The server's side of its HTTP worker. Only the first thread may start one, since a worker is
// killed when the thread that started it ends.
class WorkerLink {
 public:
  // `listener` stays the caller's, so that clients wait in its backlog while a worker is replaced.
  WorkerLink(int listener, WorkerSetup setup) : listener_(listener), setup_(std::move(setup)) {}

  // Returns once the worker is confined.
  Result<> start();
  int fd() { return worker_->channel().fd(); }
  // Call it when `fd` is readable. It replaces a worker that has died or broken the protocol, and
  // fails only if it cannot.
  Result<> serve(RequestThreads& threads);
  // As the worker last reported it.
  size_t count_connections() const { return open_connections_; }

  // Has the worker take no more requests, and exit when it has sent the replies under way.
  void stop();
  void await_exit();

 private:
  Result<> open_channels(RequestThreads& threads);

  const int listener_;
  const WorkerSetup setup_;
  std::optional<confine::Worker> worker_;
  int64_t started_ms_ = 0;
  std::atomic<size_t> open_connections_ = 0;
};

}  // namespace redoubt::http
