#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace redoubt::confine {

// The version of Landlock that this kernel has, or 0 where it has none.
Result<int> landlock_version();

enum class PathAccess : uint8_t { kList, kRead, kReadAndRun, kWriteExisting, kEverything };

struct PathGrant {
  std::string path;  // a directory, with all that is beneath it, or a file
  PathAccess access = PathAccess::kReadAndRun;
};

// Limits this thread and its descendants to these paths and, from Linux 6.12, keeps their
// signals and abstract sockets among themselves. Needs no_new_privs; does nothing at version 0.
Result<> restrict_paths(int version, const std::vector<PathGrant>& grants);

}  // namespace redoubt::confine
