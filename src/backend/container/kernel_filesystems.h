#pragma once

#include "backend/container/limit_files.h"
#include "base/directory.h"

namespace redoubt::backend {

// Gives a new root its /proc, /sys and /dev. The host's must still be visible.
Result<> add_kernel_filesystems(const Directory& root);
// Adds the files to that root's /sys/fs, and mounts them over the kernel files that they replace.
// Returns a writable mount of that directory, which is for the supervisor alone.
Result<Fd> add_limit_files(const Directory& root, const LimitFiles& files);
// Shows one of the host's devices in the /dev of that root.
Result<> add_device(const Directory& dev, const std::string& name);

// Makes /proc/1 read-only. Under --root, its files would be root's to write.
Result<> protect_init(const Directory& root);

}  // namespace redoubt::backend
