#pragma once

#include <functional>
#include <map>

#include "frontends/mcp/rpc/tool_call.h"
#include "frontends/mcp/worker/parent_link.h"

namespace redoubt::mcp {

// Asks the tool gate by way of the parent, which alone can reach the supervisor.
class GateProxy {
 public:
  explicit GateProxy(ParentLink& parent) : parent_(parent) {}

  // The callback is called at once unless a person is asked, so that messages keep their order.
  // `key` stands for the question while it waits, and no other may have it then.
  using Callback = std::function<void(const Judged&)>;
  void ask(const std::string& key, Judge question, Callback callback);
  void take(const worker_protocol::Answer& answer);

  bool is_waiting(const std::string& key) const { return waiting_.contains(key); }
  Strings waiting_keys() const;
  // False where no such question waits.
  bool withdraw(const std::string& key);
  // Has every question that waits denied.
  void give_up(const std::string& reason);

 private:
  struct Waiting {
    uint64_t ticket = 0;
    Callback callback;
  };

  ParentLink& parent_;
  std::map<std::string, Waiting> waiting_;
  uint64_t last_ticket_ = 0;
};

}  // namespace redoubt::mcp
