#pragma once

#include <string>

#include "base/process.h"
#include "policy/load.h"

namespace redoubt::store {

// Who started redoubt, and where.
struct Host {
  Environment environment;
  std::string directory;  // the working directory, without links
  std::string home;       // as $HOME spells it
  std::string real_home;  // without links
  std::string user;

  static Result<Host> discover();

  // Whether a path without links is or contains a person's whole home directory: the user's under
  // any name, or another account's, as under sudo.
  bool contains_a_home(const std::string& path) const;

  // The directory that a variable names, else `fallback` in the home directory.
  std::string directory_from(std::string_view name, std::string_view fallback) const;
  std::string state_path() const;
};

}  // namespace redoubt::store
