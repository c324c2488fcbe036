#pragma once

#include "workspace/worker/apply/apply.h"

namespace redoubt::workspace {

struct UndoContext {
  const History& history;
  const ApplyRecord& record;
  std::string project;  // where it is now
  LayerList& layers;    // none where the sandbox is no longer kept
  const HostGit& git;
  Announce announce;
};

// Takes an apply back. Its changes are then the sandbox's again or, without one, are kept in the
// history. A file that the user has changed since is a conflict, and stays. It can be run again
// after an interruption at any point.
Result<ApplyReport> undo_apply(const UndoContext& context);

Result<ApplySummary> summarise_apply(const History& history, const ApplyRecord& record);

}  // namespace redoubt::workspace
