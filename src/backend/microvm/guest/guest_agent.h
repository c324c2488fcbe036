#pragma once

#include "ipc/channel.h"

namespace redoubt::backend {

// Acts as the supervisor within the guest: it makes the same container that the other back end
// makes on the host, passes orders down to it, and reports what happens there.
[[noreturn]] void run_guest_agent(ipc::Channel pump);

}  // namespace redoubt::backend
