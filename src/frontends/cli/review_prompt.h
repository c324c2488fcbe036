#pragma once

#include "store/state.h"

namespace redoubt::cli {

// Asks what is to become of a sandbox's changes: apply, diff, pick files, keep or discard. What is
// applied is exactly what was shown.
Result<> review_interactively(const store::Host& host, const store::State& state,
                              const store::SandboxRecord& record, bool was_live);

}  // namespace redoubt::cli
