#include "ipc/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace redoubt::ipc {
namespace {

// Goes through /proc/self/fd, since the directory's own path may be too long for sun_path.
sockaddr_un address_in(const Directory& directory, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  concat(proc_path(directory.fd()), "/", name).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

Result<Fd> new_socket() {
  return own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot open a socket");
}

}  // namespace

Result<Fd> listen_in(const Directory& directory, const std::string& name) {
  TRY(directory.remove(name));
  Fd listener = TRY(new_socket());
  const sockaddr_un address = address_in(directory, name);
  TRY(or_fix(
      check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "cannot create ", directory.path_of(name)),
      "set REDOUBT_HOME to a directory on a local filesystem"));
  TRY(check(listen(listener.get(), SOMAXCONN), "cannot listen for other redoubt commands"));
  return listener;
}

Result<Fd> connect_in(const Directory& directory, const std::string& name) {
  Fd connection = TRY(new_socket());
  const sockaddr_un address = address_in(directory, name);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return connection;
  if (errno == ENOENT || errno == ECONNREFUSED) return Fd();
  return fail_errno("cannot reach ", directory.path_of(name));
}

bool is_peer_stopped(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return false;
  return has_text(read_file(concat("/proc/", peer.pid, "/status")).value_or(""), "\nState:\tT");
}

}  // namespace redoubt::ipc
