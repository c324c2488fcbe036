#pragma once

#include "rootfs/etc/etc_index.h"
#include "rootfs/etc/packages.h"

namespace redoubt::rootfs {

// Fills the empty directory `copy` with the world-readable parts of `etc` that a sandbox sees:
// the `listed` files and trees, less their secrets, and the packaged files that are unchanged and
// contain none. The bytes that are checked are those that are written, so no later edit gets in.
Result<> copy_etc(const Directory& etc, const Strings& listed, const PackagedPaths& packaged,
                  const Directory& copy, EtcIndex& index);

}  // namespace redoubt::rootfs
