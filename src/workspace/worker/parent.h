#pragma once

#include "workspace/worker_messages.h"

namespace redoubt::workspace {

// The worker's side of the conversation in workspace/worker_messages.h.
class Parent final : public HostServices {
 public:
  explicit Parent(ipc::Channel& channel) : channel_(channel) {}

  protocol::LongChannel& channel() { return channel_; }

  Result<std::string> run_git(const GitCall& call, int input) override;
  Strings look_up(Fact fact, const std::string& subject) override;

  template <typename Request>
  Result<Strings> ask(const Request& request, const std::vector<int>& descriptors = {}) {
    TRY(channel_.send(request, descriptors));
    return receive_answer();
  }

  // Sends the text of a diff in large pieces. `flush` sends the rest.
  Result<> write(std::string_view text);
  Result<> flush();

 private:
  Result<Strings> receive_answer();

  protocol::LongChannel channel_;
  std::string unsent_;
};

}  // namespace redoubt::workspace
