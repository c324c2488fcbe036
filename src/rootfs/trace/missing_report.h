#pragma once

#include <string>
#include <vector>

#include "backend/missing_paths.h"
#include "base/mount_table.h"
#include "store/host.h"

namespace redoubt::rootfs {

// The paths that a sandbox did not find and the host has. This reveals the host's files, so it is
// only for the user: it must reach no sandbox, journal or stored summary.
struct MissingReport {
  struct Suggestion {
    std::string looked_for;  // the first path that these grants would supply
    Strings grants;          // for --read
  };
  std::vector<Suggestion> suggestions;
  Strings others;  // neither plainly a toolchain nor a system setting
};

// To be called once the sandbox has ended, so that it cannot time the look-ups.
MissingReport report_missing(const backend::MissingPaths& missing, const store::Host& host,
                             const MountTable& host_mounts, const std::string& project);

}  // namespace redoubt::rootfs
