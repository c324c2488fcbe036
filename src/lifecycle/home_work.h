#pragma once

#include "store/host.h"
#include "store/stored_sandbox.h"

namespace redoubt::lifecycle {

// What a sandbox has made in its home that looks like work and not like a tool's state, such as a
// clone beside the project. Each line says what it is and where it is on the host.
Strings find_work_in_home(const store::Host& host, const store::StoredSandbox& sandbox);

}  // namespace redoubt::lifecycle
