#pragma once

#include "snapshot/commit.h"
#include "store/host.h"

namespace redoubt::snapshot {

struct SavedSnapshot {
  image::ImageRecord image;
  PackedChanges changes;
  bool was_running = false;
  bool had_root = false;
};

// Saves a sandbox's system, home and workspace as an image with the job's name, and writes that in
// its journal. A running sandbox is frozen while its files are read.
Result<SavedSnapshot> save_snapshot(const store::Host& host, const store::State& state,
                                    const std::string& id, const image::ImageJob& job);

}  // namespace redoubt::snapshot
