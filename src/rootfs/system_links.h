#pragma once

#include "store/fact_cache.h"

namespace redoubt::rootfs {

// Of the links in a directory under /usr, those that lead out of it, as the ones to /opt do. There
// may be thousands of others.
Strings links_leaving_system(const std::string& directory, const store::FactCache& facts);

}  // namespace redoubt::rootfs
