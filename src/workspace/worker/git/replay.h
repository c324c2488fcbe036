#pragma once

#include "workspace/worker/git/repository.h"

namespace redoubt::workspace {

// Sets the result of an update whose ref the host has moved too, or else its conflict. The new
// commits are replayed on top of the host's, as by `git rebase --onto`. Where that stops and a
// merge of the two does not, the result is a merge commit. The same sides always give the same
// result.
Result<> replay(const Quarantine& objects, RefUpdate& update);

}  // namespace redoubt::workspace
