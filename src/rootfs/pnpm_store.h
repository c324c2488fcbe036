#pragma once

#include "rootfs/rootfs_plan.h"

namespace redoubt::rootfs {

// pnpm writes its store's path into node_modules, and refuses to work with any other. It also picks
// another store for a project on another mount than the home, as every project is inside. So this
// gives the sandbox a store of its own at the path of the user's, and returns pnpm's settings as
// files for the sandbox's home. It does nothing where pnpm is unlikely to be used.
Result<std::map<std::string, std::string>> add_pnpm_store(Layout& layout, Environment& inside,
                                                          const RootfsSources& sources);

}  // namespace redoubt::rootfs
