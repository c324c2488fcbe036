#pragma once

#include "base/directory.h"

// Sockets in a directory of the state, which only its owner can reach.
namespace redoubt::ipc {

Result<Fd> listen_in(const Directory& directory, const std::string& name);
// Closed where nobody is listening.
Result<Fd> connect_in(const Directory& directory, const std::string& name);

}  // namespace redoubt::ipc
