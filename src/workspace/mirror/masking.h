#pragma once

#include "workspace/mirror/scan.h"
#include "workspace/mirror/snapshot.h"

// Decides what a new snapshot hides. The rows' flags are the cache: a file is read only when it is
// new, or was found to hold a credential.
namespace redoubt::workspace {

void judge_contents(Scan& scan, MaskPlanner& planner, const ScanOptions& options);

// Marks the rows that the mask hides or redacts, and those that show otherwise than in `old`, which
// may be null. The rows then point into the mask.
void put_mask(Scan& scan, const Mask& mask, const Snapshot* old);

}  // namespace redoubt::workspace
