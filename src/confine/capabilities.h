#pragma once

#include <cstdint>

#include "base/result.h"

namespace redoubt::confine {

// What root has in a --root sandbox, as a mask and by name.
uint64_t root_capabilities();
Strings root_capability_names();

// Empties the bounding set, but for the mask `kept`. Needs CAP_SETPCAP.
Result<> drop_bounding_set(uint64_t kept = 0);
// Sets the effective and permitted sets to a mask, and empties the inheritable and ambient sets.
Result<> set_capabilities(uint64_t kept);
// Empties all four sets, and sets no_new_privs.
Result<> drop_privileges();
// As drop_privileges, but root keeps the capabilities to read, write and chown other users' files.
Result<> keep_only_file_capabilities();
// Makes those capabilities ambient, so that an exec keeps them.
Result<> pass_on_file_capabilities();
// Clears PR_SET_DUMPABLE: no core dump, and no ptrace or /proc access by the user's other
// processes.
Result<> hide_memory();

}  // namespace redoubt::confine
