#pragma once

#include "workspace/worker/git/steps.h"

namespace redoubt::workspace {

// If the user signs their commits, has the user's git make the sandbox's new ones again, signed,
// and points the steps at those. Commits that a remote has stay as they are. The host must have the
// objects. `signed_as` has the ids of those that were signed before, and gains the new ones.
Result<> sign_commits(const Repository& repository, std::vector<GitStep>& steps, const HostGit& git,
                      std::map<std::string, std::string>& signed_as);

}  // namespace redoubt::workspace
