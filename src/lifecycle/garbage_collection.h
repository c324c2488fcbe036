#pragma once

#include "store/state.h"

// Keeps the state from growing for ever. None of this touches a sandbox that is kept.
namespace redoubt::lifecycle {

// Removes the links to what has gone, and the drafts and cgroups that killed processes have left.
Result<> remove_leftovers(const store::State& state);

// For the end of a run: prunes the journals, mirrors, history and kept homes, and removes the
// leftovers, at most once an hour.
void collect_garbage(const store::State& state);

}  // namespace redoubt::lifecycle
