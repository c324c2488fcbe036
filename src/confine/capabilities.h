#pragma once

#include "base/result.h"

namespace redoubt::confine {

// Empties the bounding set. Needs CAP_SETPCAP.
Result<> drop_bounding_set();
// Empties the effective, permitted, inheritable and ambient sets, and sets no_new_privs.
Result<> drop_privileges();
// As drop_privileges, but root keeps the capabilities to read, write and chown other users' files.
Result<> keep_only_file_capabilities();
// Clears PR_SET_DUMPABLE: no core dump, and no ptrace or /proc access by the user's other
// processes.
Result<> hide_memory();

}  // namespace redoubt::confine
