#pragma once

#include "store/state.h"

namespace redoubt::client {

// Stores a new sandbox with the files that another has now. The copy comes locked, and has neither
// the other's journal nor its apply to undo. It shares what it can with the other's earlier forks.
Result<store::StoredSandbox> copy_sandbox(const store::Host& host, const store::State& state,
                                          const std::string& id, const std::string& name);

}  // namespace redoubt::client
