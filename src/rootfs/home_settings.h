#pragma once

#include <string>

#include "base/directory.h"
#include "store/host.h"

namespace redoubt::rootfs {

// Copies these paths of the user's home into a sandbox's own, without credentials or history. A
// copy that the sandbox changed after the user's last edit stays.
Result<> copy_home_settings(const store::Host& host, const Strings& paths,
                            const std::string& project, const Directory& home);

}  // namespace redoubt::rootfs
