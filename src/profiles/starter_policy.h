#pragma once

#include "base/directory.h"

namespace redoubt::profiles {

struct StarterPolicy {
  std::string text;
  Strings profiles;
};

// A short, commented redoubt.toml, from the names of a project's files and its git remote.
StarterPolicy starter_policy(const Directory& project);

}  // namespace redoubt::profiles
