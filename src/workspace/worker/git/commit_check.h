#pragma once

#include <functional>
#include <string>

#include "workspace/worker/changes.h"
#include "workspace/worker/git/repository.h"

namespace redoubt::workspace {

// Whether a file in a commit needs the user's trust. `link_target` is null unless it is a link.
using NeedsTrust = std::function<bool(const std::string& path, const std::string* link_target)>;

// Finds the paths that need trust in each update, as the sandbox made it and as it would land, and
// in a switch of HEAD.
Result<> find_held_paths(Repository& repository, const NeedsTrust& needs_trust);
// For an update that is not among the repository's.
Result<> find_held_paths(Repository& repository, RefUpdate& update, const NeedsTrust& needs_trust);

// Lists the paths that moving the host's HEAD changes. It is a conflict where that would bring back
// what the user has discarded or taken back, and leave the work tree as an uncommitted revert.
Result<> check_commit_paths(Repository& repository, const Layer& project,
                            const std::vector<Change>& changes);

}  // namespace redoubt::workspace
