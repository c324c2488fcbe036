#pragma once

#include <map>
#include <string>

namespace redoubt::profiles {

struct GitRemote {
  std::string host;
  std::string path;  // fit to be a rule's, with no wildcard
};

// A project's remotes on other machines, by name.
std::map<std::string, GitRemote> read_git_remotes(const std::string& project);

}  // namespace redoubt::profiles
