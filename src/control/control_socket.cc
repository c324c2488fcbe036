#include "control/control_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include "control/control_messages.h"
#include "ipc/unix_socket.h"

namespace redoubt::control {

bool is_suspended(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return false;
  return has_text(read_file(concat("/proc/", peer.pid, "/status")).value_or(""), "\nState:\tT");
}

Result<Fd> listen_for_control(const Directory& sandbox) {
  return ipc::listen_in(sandbox, control_protocol::kSocketName);
}

Result<Fd> connect_to_control(const Directory& sandbox) {
  return ipc::connect_in(sandbox, control_protocol::kSocketName);
}

Result<> await_answer(int connection) {
  while (!wait_for(connection, POLLIN, 20)) {
    if (is_suspended(connection))
      return Failure({.message = "the sandbox is suspended",
                      .fix = "resume it with fg",
                      .kind = ErrorKind::kSuspended});
  }
  return {};
}

}  // namespace redoubt::control
