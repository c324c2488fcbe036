#pragma once

#include <map>

#include "base/event_loop.h"
#include "client/live_sandbox.h"
#include "control/tool_messages.h"

namespace redoubt::client {

using control_protocol::Judge;
using control_protocol::Judged;

// Has a sandbox's supervisor judge and record a tool call. Where it cannot be reached, the verdict
// is to deny.
class GateClient {
 public:
  GateClient(EventLoop& loop, const LiveSandbox& sandbox, std::string server)
      : loop_(loop), sandbox_(sandbox), server_(std::move(server)) {}

  // The callback is called at once unless a person is asked, so that messages keep their order.
  // `key` stands for the question while it waits, and no other may have it then.
  using Callback = std::function<void(const Judged&)>;
  void ask(const std::string& key, Judge question, Callback callback);
  void record_refusal(Judge::Matter matter, const std::string& name, const std::string& reason,
                      const std::string& details = "{}");

  bool is_waiting(const std::string& key) const { return waiting_.contains(key); }
  // False where no such question waits.
  bool withdraw(const std::string& key);
  // Has every question that waits denied.
  void give_up(const std::string& reason);

 private:
  struct Waiting {
    ipc::Channel supervisor;
    Callback callback;
  };
  void settle(const std::string& key, const Judged& judged);

  EventLoop& loop_;
  const LiveSandbox& sandbox_;
  std::string server_;
  std::map<std::string, Waiting> waiting_;
};

}  // namespace redoubt::client
