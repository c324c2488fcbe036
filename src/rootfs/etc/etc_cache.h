#pragma once

#include <string>

#include "base/directory.h"

namespace redoubt::rootfs {

// A copy of what sandboxes see of the host's /etc, in the state directory. It never changes once it
// is made, since running sandboxes have it mounted.
struct CachedEtc {
  std::string path;
  Fd lock;  // it is not removed while this is open
};

// The current copy, made anew if /etc or the package databases have changed. See copy_etc.
Result<CachedEtc> open_cached_etc(const Directory& state, const Directory& etc,
                                  const Strings& listed);

}  // namespace redoubt::rootfs
