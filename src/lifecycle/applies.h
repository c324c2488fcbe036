#pragma once

#include "store/state.h"
#include "workspace/workspace.h"

// A project's history of applies, as `redoubt undo` walks it.
namespace redoubt::lifecycle {

// Those of the project around the working directory, wherever it was then, and of the sandboxes
// that were run from there.
Result<workspace::History::Listing> applies_here(const store::Host& host,
                                                 const store::State& state);

// Those of one sandbox, the latest first.
std::vector<workspace::ApplyRecord> applies_of(const store::State& state,
                                               const std::string& sandbox_id);

// The one with this id; or else the latest here that has not been taken back.
Result<workspace::ApplyRecord> select_apply(const store::Host& host, const store::State& state,
                                            const std::string& id);

// The sandbox whose last apply `apply --undo` takes back, where none is named.
Result<std::optional<std::string>> last_applied_sandbox(const store::Host& host,
                                                        const store::State& state);

struct Undone {
  workspace::ApplyReport report;
  std::optional<store::SandboxRecord> sandbox;  // has the changes again, if it is still kept
};
Result<Undone> undo_in_project(const store::Host& host, const store::State& state,
                               const workspace::ApplyRecord& record);

}  // namespace redoubt::lifecycle
