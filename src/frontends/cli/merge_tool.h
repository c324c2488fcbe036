#pragma once

#include "store/state.h"
#include "workspace/reports.h"

namespace redoubt::cli {

// Runs `git mergetool` on copies of the sides, with the tool that the user has set for the project.
// Gives the merged text, or nothing where the user has given up.
Result<std::optional<std::string>> run_merge_tool(const store::Host& host,
                                                  const store::State& state,
                                                  const std::string& project,
                                                  const workspace::ConflictSides& sides);

}  // namespace redoubt::cli
