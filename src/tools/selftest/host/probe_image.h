#pragma once

#include "base/directory.h"

namespace redoubt::selftest {

// Fills a directory with a system in which the probe can run: this program's libraries, where its
// loader looks for them.
Result<> write_probe_image(const Directory& root);

}  // namespace redoubt::selftest
