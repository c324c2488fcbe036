#pragma once

#include "workspace/worker/apply/choice.h"

namespace redoubt::workspace {

// What `apply --branch` does: the sandbox's commit, with one more for what it has not committed,
// becomes that branch. `repository` is filled in, and the choice points at it.
Result<Choice> choose_branch(const Review& review, const ApplyRequest& request,
                             const ApplyContext& context, Repository& repository,
                             ApplyReport& report);

}  // namespace redoubt::workspace
