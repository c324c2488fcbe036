#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/state.h"

// Which sandbox a command means. A `name` is empty where the user gave none.
namespace redoubt::lifecycle {

enum class Purpose : uint8_t {
  kRead,    // the latest will do
  kChange,  // refuses where several have changes
  kUndo,    // the one that was applied last
};

// Those that belong to the working directory, once any whose project was moved there has followed.
// Of the unreadable, those that may.
Result<store::State::Listing> sandboxes_here(const store::Host& host, const store::State& state);
// If the sandbox's project has been renamed to the one around the working directory, records that.
Result<> follow_moved_project(const store::Host& host, const store::State& state,
                              store::StoredSandbox& sandbox);
// Records that the sandbox's project is now this one. The sandbox must not be locked or running.
Result<> move_to_project(const store::State& state, store::StoredSandbox& sandbox,
                         const std::string& project);
// Removes a sandbox that the user has named and whose record is damaged. False where it is not.
Result<bool> discard_damaged(const store::State& state, const std::string& name);

// The id. Nothing where the sandbox that is meant has ended with no changes left.
Result<std::optional<std::string>> select_sandbox(const store::Host& host,
                                                  const store::State& state,
                                                  const std::string& name, Purpose purpose);
Result<std::string> select_journal(const store::Host& host, const store::State& state,
                                   const std::string& name);

// Paths from the directory `base`, as a review of that sandbox names them.
Result<Strings> review_names(const store::SandboxRecord& record, const std::string& base,
                             const Strings& typed);

struct SandboxStatus {
  store::SandboxRecord record;
  bool is_running = false;
  bool has_changes = false;
  size_t files_changed = 0;
  size_t commits = 0;
  size_t questions = 0;  // that wait for an answer
  std::string problem;   // why its changes cannot be told; it then counts as having some
};

SandboxStatus examine_sandbox(const store::Host& host, const store::State& state,
                              const store::SandboxRecord& record);

// Removes the sandboxes that are not running and that nobody needs: unnamed ones without changes.
// With `everything`, it removes the named and the changed too.
struct Pruned {
  size_t removed = 0;
  size_t kept = 0;
  std::vector<Error> failures;
};
Result<Pruned> prune_sandboxes(const store::Host& host, const store::State& state, bool everything);

}  // namespace redoubt::lifecycle
