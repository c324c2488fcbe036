#pragma once

#include "workspace/worker/git/repository.h"

// Work in a repository that is on none of its branches, and would go with the sandbox.
namespace redoubt::workspace {

// The sandbox's stashes, and the commits that it has left on a detached HEAD. Some of the latter
// may be on a branch after all.
std::vector<RefUpdate> find_stray_work(const Repository& repository, const HostGit& git);
// Needs the repository's objects.
Result<bool> is_on_no_ref(const Repository& repository, const RefUpdate& stray);

// The files that the sandbox has staged and then removed or reverted, so that only its index has
// them.
std::map<std::string, Version> find_staged_only(const Repository& repository, const Layer& project,
                                                const HostGit& git);
// Needs the repository's objects.
Result<> commit_staged(Repository& repository, const Layer& project, const HostGit& git,
                       std::map<std::string, Version> files, std::vector<RefUpdate>& strays);

// The commits that the work trees which the sandbox has added are on.
PathSet work_tree_commits(const Repository& repository, const HostGit& git);
// Those within the project are not applied as files. What is uncommitted in one becomes a commit on
// its branch, or a stray where it has none.
Result<> commit_work_trees(Repository& repository, const Layer& project, const HostGit& git,
                           std::vector<RefUpdate>& strays);

// The paths of those work trees, in the project.
PathSet work_trees_within(const Layer& project, const std::vector<AddedWorkTree>& added);

}  // namespace redoubt::workspace
