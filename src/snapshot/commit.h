#pragma once

#include "image/unpack/extend.h"
#include "snapshot/left_out.h"
#include "store/state.h"

// What a sandbox has changed, as a layer. A confined worker reads the sandbox's files.
namespace redoubt::snapshot {

struct CommitRequest {
  const store::State& state;
  // It has run, and is stopped or frozen. The caller has locked it.
  const store::StoredSandbox& sandbox;
  // Without these, only what was written to the image's own filesystem is taken.
  bool takes_home = false;
  bool takes_workspace = false;
  // Values that no file may have. The sandbox's placeholders and our CA need not be named.
  Strings secrets;
};

struct PackedChanges {
  Fd archive;                     // for image::Extension, whose base is the sandbox's image
  size_t base_layers = SIZE_MAX;  // likewise; it is fewer than all only with the home
  std::string home;               // where the sandbox has these
  std::string workspace;
  uint64_t entries = 0;
  // What the sandbox wrote and the archive lacks: the first thousand, and how many in all. Files
  // that redoubt generated and mount points are not listed unless they were edited.
  std::vector<LeftOut> left_out;
  uint64_t left_out_count = 0;
};

Result<PackedChanges> pack_changes(const image::ImageJob& job, const CommitRequest& request);

// Says what was left out, and why.
void say_left_out(const PackedChanges& changes);

}  // namespace redoubt::snapshot
