#pragma once

#include <string>
#include <vector>

#include "workspace/reports.h"
#include "workspace/worker/changes.h"
#include "workspace/worker/git/commit_check.h"

namespace redoubt::workspace {

// All that a sandbox has changed, as it is shown to the user and as it would be applied.
struct Review {
  const Layer* project = nullptr;
  std::vector<Change> changes;
  std::vector<Change> settled;  // the host has these already
  std::vector<Repository> repositories;
  std::vector<LeftOut> left_out;
  // Work in the sandbox's home, such as a clone beside the project, which no apply brings back.
  Strings elsewhere;
  bool keeps_for_elsewhere = false;  // the sandbox would go with it, if it counted as empty
  NeedsTrust needs_trust;            // in a full review

  bool is_empty() const;
  size_t file_count() const;
  size_t commit_count() const;
  // The innermost of `repositories` whose work tree has the change; null for git's own settings.
  const Repository* repository_of(const Change& change) const;
};

enum class ReviewDepth : uint8_t {
  kSummary,  // what has changed
  kFull,     // and the merged results, what is held, and what git ignores
  kLive,     // as kFull, without looking into dependency directories
};

// It points into the layers, and may move their baselines in memory.
Result<Review> review_layers(LayerList& layers, const HostGit& git, const Strings& policy_files,
                             ReviewDepth depth);

// The work trees that the sandbox has added within the project, whose files are no changes to it.
PathSet skipped_work_trees(LayerList& layers);

// Whether a name is one of these paths or lies beneath one. No paths select everything.
bool is_selected(const Strings& paths, const std::string& name);
// The paths, and the changes that can only be applied together with one of them.
Strings with_groups(const Review& review, Strings paths);

}  // namespace redoubt::workspace
