#pragma once

#include "workspace/mirror/scan.h"

namespace redoubt::workspace {

// Marks the new files that are to be hard-linked into the mirror, in place of copied: those of
// large trees that git ignores, and large ones that it does not track.
void mark_bulk(Scan& scan, const Directory& tree, const HostGit& git);

}  // namespace redoubt::workspace
