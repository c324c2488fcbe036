#pragma once

#include <string>

#include "rootfs/layout.h"
#include "store/fact_cache.h"
#include "store/host.h"

namespace redoubt::rootfs {

// Shows, read-only, the programs that PATH and the command lead to, with the parts of their
// installations that they need. Nothing is followed through the project, whose links are hostile.
// Gives the variables that say where the SDKs and test browsers among them are.
Environment add_toolchains(Layout& layout, const store::Host& host, const MountTable& host_mounts,
                           const store::FactCache& facts, const std::string& project,
                           const std::string& command);

// Whether this name in PREFIX is code, as bin and lib are, and not settings or caches.
bool is_installation_part(std::string_view name);

}  // namespace redoubt::rootfs
