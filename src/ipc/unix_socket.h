#pragma once

#include "base/directory.h"

// Unix sockets in the state directory, which only its owner can reach.
namespace redoubt::ipc {

Result<Fd> listen_in(const Directory& directory, const std::string& name);
// Returns a closed Fd if nobody is listening.
Result<Fd> connect_in(const Directory& directory, const std::string& name);
// Whether the process at its other end is stopped, as by Ctrl-Z.
bool is_peer_stopped(int connection);

}  // namespace redoubt::ipc
