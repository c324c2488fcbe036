#pragma once

#include <map>
#include <set>

#include "base/directory.h"

namespace redoubt::store {

// A file or link that redoubt has put among a sandbox's own.
struct GeneratedFile {
  std::set<std::string> digests;  // of each content or target that it was given
  std::set<std::string> lines;    // of those, where it is short text that replaced the image's
};

// What redoubt has put in a sandbox's trees, over all of its runs, so that a layer made of them can
// leave that out. Paths are absolute, as they are inside.
struct SandboxLayout {
  static constexpr const char* kName = "layout.v1";

  struct Tree {
    std::string target;  // empty where it is not mounted
    bool shows_image = false;
  };
  Tree home;
  Tree scratch;
  std::map<std::string, GeneratedFile> generated;
  std::set<std::string> mount_points;
  std::set<std::string> settings;  // what the policy has copied or written, relative to the home
  // Until a start has planned its mounts, only `settings` is known.
  bool has_mounts = false;

  // Fails with ENOENT where the sandbox has not been started under this release.
  static Result<SandboxLayout> load(const Directory& sandbox);
  Result<> save(const Directory& sandbox) const;
};

}  // namespace redoubt::store
