#pragma once

#include <functional>

#include "ipc/channel.h"
#include "policy/rule_edits.h"

namespace redoubt::supervisor {

// What a supervisor has where its sandbox is long-lived: it then has no main command, and runs only
// those that its clients ask for.
struct DetachedOptions {
  uint64_t idle_timeout_ms = 0;  // 0: none
  // Once the sandbox takes commands.
  std::function<Result<>(const std::string& id)> on_ready;
  std::function<Result<ipc::Channel>(const std::string& name,
                                     const std::vector<policy::RuleEdit>& edits)>
      start_fork;
  // Clients that are to be hung up on only once the sandbox has been put away.
  std::vector<ipc::Channel>& waiting_for_end;
};

}  // namespace redoubt::supervisor
