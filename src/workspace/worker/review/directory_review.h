#pragma once

#include "workspace/worker/review/review.h"
#include "workspace/worker_messages.h"

namespace redoubt::workspace {

// Writes the diff of a directory that is no project's, against the image's own files. Nothing of
// it can be applied, so nothing is held; git's files and those that it ignores are summarised as a
// project's are.
Result<ChangeSummary> write_directory_diff(const protocol::DiffDirectory& job, const HostGit& git,
                                           const TextSink& sink);

}  // namespace redoubt::workspace
