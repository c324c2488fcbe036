#pragma once

#include "base/result.h"

namespace redoubt::confine {

// Empties the bounding set. Needs CAP_SETPCAP.
Result<> drop_bounding_set();
// Empties the effective, permitted, inheritable and ambient sets, and sets no_new_privs.
Result<> drop_privileges();
// As drop_privileges, but root stays able to read, write and give away files of other owners.
Result<> keep_only_file_capabilities();
// No core dump, and no ptrace or /proc access by other processes of the same user.
Result<> hide_memory();

}  // namespace redoubt::confine
