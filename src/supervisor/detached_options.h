#pragma once

#include <functional>

#include "ipc/channel.h"
#include "policy/rule_edits.h"

namespace redoubt::supervisor {

// The options of a long-lived sandbox's supervisor. It has no main command, and runs only those
// that its clients ask for.
struct DetachedOptions {
  uint64_t idle_timeout_ms = 0;  // 0: none
  // Called once the sandbox accepts commands.
  std::function<Result<>(const std::string& id)> on_ready;
  std::function<Result<ipc::Channel>(const std::string& name,
                                     const std::vector<policy::RuleEdit>& edits)>
      start_fork;
  // Clients whose connections are closed only once the sandbox has been stored or removed.
  std::vector<ipc::Channel>& waiting_for_end;
};

}  // namespace redoubt::supervisor
