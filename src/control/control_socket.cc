#include "control/control_socket.h"

#include <poll.h>

#include "control/control_messages.h"
#include "ipc/unix_socket.h"

namespace redoubt::control {

Result<Fd> listen_for_control(const Directory& sandbox) {
  return ipc::listen_in(sandbox, control_protocol::kSocketName);
}

Result<Fd> connect_to_control(const Directory& sandbox) {
  return ipc::connect_in(sandbox, control_protocol::kSocketName);
}

Result<> await_answer(int connection) {
  while (!wait_for(connection, POLLIN, 20)) {
    if (ipc::is_peer_stopped(connection))
      return Failure({.message = "the sandbox is suspended",
                      .fix = "resume it with fg",
                      .kind = ErrorKind::kSuspended});
  }
  return {};
}

}  // namespace redoubt::control
