#include "client/supervisor_watch.h"

#include <poll.h>

#include "control/control_socket.h"
#include "ipc/unix_socket.h"

namespace redoubt::client {

void drop_hung_up(std::map<std::string, Fd>& connections) {
  std::erase_if(connections, [](const auto& one) { return wait_for(one.second.get(), POLLIN, 0); });
}

bool SupervisorWatch::is_running(const std::string& id) {
  {
    const std::lock_guard lock(mutex_);
    const auto watched = connections_.find(id);
    if (watched != connections_.end() && !wait_for(watched->second.get(), POLLIN, 0)) return true;
  }
  auto connection = state_.subdirectory("sandboxes/" + id).and_then(control::connect_to_control);
  if (!connection || !*connection) return false;
  const std::lock_guard lock(mutex_);
  drop_hung_up(connections_);
  connections_[id] = std::move(*connection);
  return true;
}

bool SupervisorWatch::is_suspended(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto watched = connections_.find(id);
  return watched != connections_.end() && ipc::is_peer_stopped(watched->second.get());
}

}  // namespace redoubt::client
