#pragma once

#include "workspace/host_git.h"
#include "workspace/worker/changes.h"

// Decides which changes are summarised, and not shown one by one. The changes must have been
// judged.
namespace redoubt::workspace {

// What the host's ignore rules match. A sandbox must not be able to hide a file with its own.
void mark_ignored(std::vector<Change>& changes, const Layer& project, const HostGit& git);
// Likewise by other rules, for the changes of this layer, which may be none.
struct IgnoreRules {
  std::function<PathSet(const Strings&)> ignored_among;  // a directory's path ends in a slash
  std::function<PathSet(const Strings&)> tracked_among;
};
void mark_ignored(std::vector<Change>& changes, const Layer* layer, const IgnoreRules& rules);

// A new Python environment is one item that needs trust, and is applied whole or not at all.
void mark_python_environments(std::vector<Change>& changes, const Layer* layer, const Tree& view);

// Pairs the deletions and additions that git would call renames.
void mark_renames(std::vector<Change>& changes, const Layer& project, const HostGit& git);

}  // namespace redoubt::workspace
