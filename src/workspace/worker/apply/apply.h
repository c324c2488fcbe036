#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workspace/history.h"
#include "workspace/worker/review/review.h"

namespace redoubt::workspace {

struct ApplyContext {
  LayerList& layers;
  const HostGit& git;
  const History& history;
  ApplyRecord record;  // for the history
  Announce announce;
};

// Writes the reviewed changes to the host, and moves the baselines on to what it has written.
Result<ApplyReport> apply_review(const Review& review, const ApplyRequest& request,
                                 const ApplyContext& context);

}  // namespace redoubt::workspace
