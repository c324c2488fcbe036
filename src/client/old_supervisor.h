#pragma once

#include "base/result.h"

namespace redoubt::client {

// A supervisor of release 0.1 can outlive an upgrade, and its errors have no kind. These recognise
// them by errno and text. No later supervisor needs this.
bool is_old_supervisor_ending(const Error& error);
bool is_old_supervisor_refusing_update(const Error& error);

}  // namespace redoubt::client
