#pragma once

#include <map>
#include <string>

#include "store/host.h"

namespace redoubt::rootfs {

// What the version managers on PATH keep elsewhere, and need to pick the same versions inside.
struct ManagedFiles {
  Strings shown;
  std::map<std::string, std::string> generated;  // by path
};

ManagedFiles find_managed_files(const store::Host& host, const std::string& project);

}  // namespace redoubt::rootfs
