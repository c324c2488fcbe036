#pragma once

#include "image/unpack/archive_writer.h"
#include "snapshot/pack_plan.h"

namespace redoubt::snapshot {

// Writes, as a layer, how a sandbox's trees differ from the plan's base. `on_progress` is called
// now and then.
Result<PackReport> write_changes(const PackPlan& plan, image::ArchiveWriter& writer,
                                 const std::function<Result<>(uint64_t bytes)>& on_progress);

}  // namespace redoubt::snapshot
