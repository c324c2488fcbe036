#pragma once

#include <string>
#include <vector>

#include "backend/container/watched_calls.h"
#include "base/directory.h"

namespace redoubt::backend {

// The system calls that look a path up, besides exec, which is always watched.
std::vector<uint32_t> lookup_calls();

// The path that this call is about to look up and not find, or an empty string. Only the sandbox's
// own root is consulted, so neither the call's result nor its duration depends on what the host
// has.
std::string path_missed_by(const WatchedCall& call, const Directory& root);

}  // namespace redoubt::backend
