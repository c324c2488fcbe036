#pragma once

#include <string>

#include "base/mount_table.h"
#include "base/text.h"

namespace redoubt::rootfs {

// As real_path, for an absolute path that a project or a sandbox chose. Empty where it leads
// nowhere, or where the look-up would leak the name to a server: beneath an automount such as /net,
// AFS or FUSE, unless that is the way to `home`. Empty too where it passes through an `avoided`
// tree.
std::string resolve_untrusted_path(const std::string& path, const MountTable& mounts,
                                   const std::string& home, const Strings& avoided = {});

}  // namespace redoubt::rootfs
