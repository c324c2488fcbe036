#pragma once

#include <map>
#include <mutex>

#include "base/directory.h"

namespace redoubt::client {

// Tells which sandboxes run. It keeps a connection to each supervisor, which hangs up as it ends:
// connecting afresh at each poll would fill the listen queue of one that is suspended.
// It may be shared among threads.
class SupervisorWatch {
 public:
  explicit SupervisorWatch(const Directory& state) : state_(state) {}

  bool is_running(const std::string& id);
  // Of one that `is_running` has found: whether it is stopped, as by Ctrl-Z.
  bool is_suspended(const std::string& id);

 private:
  const Directory& state_;
  std::mutex mutex_;
  std::map<std::string, Fd> connections_;  // by id
};

// Of connections to supervisors on which no message is expected.
void drop_hung_up(std::map<std::string, Fd>& connections);

}  // namespace redoubt::client
