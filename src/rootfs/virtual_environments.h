#pragma once

#include <string>
#include <vector>

#include "rootfs/layout.h"
#include "store/host.h"

namespace redoubt::rootfs {

// Shows the Pythons that the project's virtual environments were made by. The project is hostile,
// so a path that it names counts only if it is plainly an installed Python, and brings only the
// interpreter and its standard library. Gives a notice for each environment that will not work.
std::vector<Error> add_project_interpreters(Layout& layout, const store::Host& host,
                                            const MountTable& host_mounts,
                                            const std::string& project, const std::string& state);

}  // namespace redoubt::rootfs
