#pragma once

#include <deque>
#include <functional>

#include "confine/worker.h"

namespace redoubt::image {

// The channel to a worker, which never blocks for long, so that Ctrl-C works whatever the worker
// does.
class WorkerLink {
 public:
  // Called at least ten times a second during a wait. An error ends the wait.
  using OnWait = std::function<Result<>()>;

  explicit WorkerLink(confine::Worker worker) : worker_(std::move(worker)) {}

  // Where the worker has ended, the error is its own.
  template <typename Message>
  Result<> send(const Message& message, const OnWait& on_wait) {
    return send_bytes(ipc::encode(message), on_wait);
  }

  Result<ipc::Frame> receive_frame(const OnWait& on_wait);

  template <typename Reply>
  Result<Reply> receive(const OnWait& on_wait) {
    const ipc::Frame frame = TRY(receive_frame(on_wait));
    if (frame.type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
    return ipc::decode<Reply>(frame);
  }

  // Waits for the worker to fail. Any other message is a failure too.
  Failure await_failure(const OnWait& on_wait);
  // Whether the worker has sent something, or ended.
  bool is_readable();

 private:
  Result<> send_bytes(std::string_view bytes, const OnWait& on_wait);

  confine::Worker worker_;
  std::deque<ipc::Frame> frames_;
};

}  // namespace redoubt::image
