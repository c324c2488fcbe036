#pragma once

#include "workspace/host_git.h"

namespace redoubt::workspace {

// Whether a worker may have the user's git run with these arguments. git can run any program when
// told to, so each form that the worker uses is listed, and no other option passes.
bool is_allowed_git_call(const GitCall& call, bool may_write);

}  // namespace redoubt::workspace
