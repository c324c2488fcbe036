#pragma once

#include "builder/worker/messages.h"
#include "image/unpack/worker_link.h"

namespace redoubt::builder {

// Each request has a new worker, so that one file cannot change what another is taken to say.
template <typename Reply, typename Request>
Result<decltype(Reply::value)> ask_worker(const Request& request,
                                          const image::WorkerLink::OnWait& on_wait,
                                          const std::vector<int>& descriptors = {}) {
  image::WorkerLink worker(TRY(confine::Worker::start(
      {.role = kWorkerRole, .name = "the build worker", .descriptors = descriptors})));
  TRY(worker.send(request, on_wait));
  return TRY(worker.template receive<Reply>(on_wait)).value;
}

inline Result<> keep_waiting() {
  return {};
}

}  // namespace redoubt::builder
