#pragma once

#include "backend/launch_plan.h"

namespace redoubt::rootfs {

// What makes a sandbox one step of an image's build. It has no workspace, and its home and /tmp are
// the image's own, since what it leaves there belongs in the new layer.
struct BuildStep {
  std::string project;  // whose policy applies
  Strings variables;    // NAME=VALUE, in place of the image's
  std::string directory;
  std::vector<backend::Mount> mounts;

  static void fields(auto& self, auto& visit) {
    visit(self.project, self.variables, self.directory, self.mounts);
  }
};

}  // namespace redoubt::rootfs
