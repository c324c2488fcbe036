#pragma once

#include "store/state.h"

namespace redoubt::cli {

// The three sides of a conflict between lines, which outlast the hold on the sandbox.
struct ConflictSides {
  std::string name;
  std::string base;
  std::string host;
  std::string own;
  std::string marked;

  static Result<ConflictSides> of(const workspace::Change& change);
};

// Runs `git mergetool` on copies of them, with the tool that the user has set for the project.
// Gives the merged text, or nothing where the user has given up.
Result<std::optional<std::string>> run_merge_tool(const store::Host& host,
                                                  const store::State& state,
                                                  const std::string& project,
                                                  const ConflictSides& sides);

}  // namespace redoubt::cli
