#pragma once

#include "base/directory.h"

namespace redoubt::control {

// Only the state directory's owner can reach a sandbox's directory, and so its socket.
Result<Fd> listen_for_control(const Directory& sandbox);
// Returns a closed Fd if no supervisor is listening, which means that the sandbox is not running.
Result<Fd> connect_to_control(const Directory& sandbox);
// Fails with kSuspended where no answer will come, as the supervisor has been suspended by Ctrl-Z.
Result<> await_answer(int connection);

}  // namespace redoubt::control
