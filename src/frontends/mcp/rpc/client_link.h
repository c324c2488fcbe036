#pragma once

#include "base/event_loop.h"
#include "confine/worker.h"
#include "frontends/mcp/rpc/worker_messages.h"

namespace redoubt::mcp {

// The client that started us. We write to it on standard output, and a confined worker reads our
// standard input.
class ClientLink {
 public:
  // Gets each message of the worker's but ToClient and Done. An error ends the worker.
  using Handler = std::function<Result<>(const ipc::Frame&)>;

  explicit ClientLink(EventLoop& loop) : loop_(loop) {}

  // The worker gets `descriptors` after the client's input.
  Result<> start(const worker_protocol::Start& start, std::vector<int> descriptors,
                 Handler handler);
  ipc::Channel& worker() { return worker_->channel(); }

  void send(std::string_view message);
  bool has_gone() const { return has_gone_; }
  // Whether the worker has ended as it should.
  bool is_worker_done() const { return is_worker_done_; }

  // Kills the worker, so that nothing more is read.
  void fail_worker(Error error);
  bool has_worker_failed() const { return failure_.has_value(); }
  // If the worker has failed, answers these requests with an error, and returns why it did.
  Result<> report_failure(Strings open_ids);

 private:
  Result<> take_frames();
  void end_worker();

  EventLoop& loop_;
  std::optional<confine::Worker> worker_;
  Handler handler_;
  std::string pieces_;
  std::optional<Error> failure_;
  bool is_worker_done_ = false;
  bool has_gone_ = false;
};

}  // namespace redoubt::mcp
