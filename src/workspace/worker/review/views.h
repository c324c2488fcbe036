#pragma once

#include "workspace/worker/review/review.h"

// A review as the values and text that leave the worker.
namespace redoubt::workspace {

ChangeSummary summary_of(const Review& review);
// For the sandbox's own eyes, it takes changes out of the review.
Result<> write_diff(Review& review, const DiffRequest& request, const TextSink& sink);
Result<ReviewOutline> outline_of(const Review& review);
Result<Conflicts> conflicts_of(const Review& review, const Strings& paths);

}  // namespace redoubt::workspace
