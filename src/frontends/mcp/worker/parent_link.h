#pragma once

#include "frontends/mcp/rpc/worker_messages.h"
#include "ipc/channel.h"

namespace redoubt::mcp {

// The worker's end of the channel to its parent. If that has gone, the worker exits.
class ParentLink {
 public:
  explicit ParentLink(ipc::Channel channel) : channel_(std::move(channel)) {}

  template <typename Message>
  void send(const Message& message) {
    write(ipc::encode(message));
  }

  template <typename Reply, typename Request>
  Result<Reply> call(const Request& request) {
    send(request);
    return channel_.receive<Reply>();
  }

  void send_to_client(std::string_view message);

 private:
  void write(std::string_view frame);

  ipc::Channel channel_;
};

}  // namespace redoubt::mcp
