#pragma once

#include <vector>

#include "rootfs/etc/packages.h"

// The databases of dpkg, rpm, pacman and apk, where the system has them.
namespace redoubt::rootfs {

// Changes whenever a package is installed, upgraded or removed.
std::string package_databases_stamp();

// A database that cannot be read adds to `failures`, and does not stop the others.
PackagedPaths read_package_databases(std::vector<Error>& failures);

}  // namespace redoubt::rootfs
