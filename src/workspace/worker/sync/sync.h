#pragma once

#include "workspace/worker/apply/apply.h"

namespace redoubt::workspace {

struct SyncContext {
  LayerList& layers;
  const std::vector<Snapshot::Ref>& later;  // one for each layer
  int64_t taken_ns;                         // a time before they were taken
  const HostGit& git;
  const Directory* root;  // of the running sandbox, which is frozen; null where it is stopped
  // The user has not asked, so the sandbox's tree is never exchanged for another branch's.
  bool is_automatic;
};

// Whether the later snapshot has anything that a sync would bring in. It reads nothing of the view.
bool has_news(const Layer& layer, const Snapshot& later);

// Brings what the host has changed since the baseline into the sandbox's view, merging where both
// have changed a file, and moves the baseline on.
Result<SyncReport> sync_layers(const SyncContext& context);

}  // namespace redoubt::workspace
