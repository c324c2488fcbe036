#pragma once

#include "workspace/worker/git/repository.h"

namespace redoubt::workspace {

// Rehashes and checks the objects that the sandbox's refs need, in quarantine, and sets each ref
// that the sandbox has moved against the baseline's and the host's. Then chooses the route of its
// files. Without `replays`, an update of that kind keeps the sandbox's commit as its result.
Result<> find_updates(Repository& repository, const Layer& project, const HostGit& git,
                      bool replays);

// Gives a repository without updates a quarantine too, with these commits of the sandbox's in it.
Result<> check_objects(Repository& repository, const HostGit& git, const PathSet& tips);

}  // namespace redoubt::workspace
