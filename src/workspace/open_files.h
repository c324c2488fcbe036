#pragma once

#include "base/directory.h"

namespace redoubt::workspace {

// Whether any process has the file open for writing or, with `or_reading`, at all. It asks the
// kernel for a lease, so it sees into every namespace, but only for a file of the caller's own.
bool is_open_elsewhere(const Directory& tree, const std::string& path, bool or_reading);

// True only where the kernel vouches that no process has the file open, or mapped, for writing.
bool is_closed_to_writers(const Directory& tree, const std::string& path);

// "sqlite3 (process 123)", or "another program" where /proc does not show which.
std::string describe_user_of(const std::string& path);

}  // namespace redoubt::workspace
