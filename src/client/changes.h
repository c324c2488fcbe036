#pragma once

#include "lifecycle/applies.h"
#include "lifecycle/selection.h"

namespace redoubt::client {

// One sandbox's changes to its project. Each call locks the sandbox and freezes it if it runs, and
// lets go before it returns, so that a slow reader keeps nothing frozen. Calls block.
class Changes {
 public:
  using Purpose = lifecycle::Purpose;

  Changes(const store::Host& host, const store::State& state, store::SandboxRecord record)
      : host_(host), state_(state), record_(std::move(record)) {}
  // The sandbox with this name or, without one, the one that is meant in the working directory.
  // Nothing where that is no longer kept.
  static Result<std::optional<Changes>> select(const store::Host& host, const store::State& state,
                                               const std::string& name, Purpose purpose);
  // The diff of a sandbox that is no longer kept, which is empty but well-formed.
  static Result<> diff_of_nothing(const store::State& state, const workspace::DiffRequest& request,
                                  const workspace::TextSink& sink);

  const store::SandboxRecord& record() const { return record_; }
  // Paths from the directory `base`, as the requests below name them.
  Result<Strings> names(const std::string& base, const Strings& paths) const;
  // Likewise for a diff, which can also be of a directory outside the project.
  Result<> aim(workspace::DiffRequest& request, const std::string& base,
               const Strings& paths) const;

  Result<workspace::ChangeSummary> diff(const workspace::DiffRequest& request,
                                        const workspace::TextSink& sink) const;
  Result<workspace::ReviewOutline> outline() const;
  Result<workspace::Conflicts> conflicts(const Strings& paths) const;
  // What an apply would change in the project's kept memory, in words.
  Result<Strings> waiting_memory() const;

  Result<workspace::ApplyReport> apply(const workspace::ApplyRequest& request) const;
  // Takes back the sandbox's last apply.
  Result<workspace::ApplyReport> undo() const;
  Result<workspace::SyncReport> sync() const;
  // Gives how many files' changes it has thrown away.
  Result<size_t> drop(const Strings& paths) const;
  // Removes the whole sandbox, which must not be running.
  Result<> discard() const;
  // Records that the user has copied the project there, or moved it to another disk.
  Result<> move_project(const std::string& directory) const;

 private:
  const store::Host& host_;
  const store::State& state_;
  store::SandboxRecord record_;
};

// The history of applies, which outlasts sandboxes and is read without freezing any.
using lifecycle::applies_here;
using lifecycle::applies_of;
using lifecycle::select_apply;
using lifecycle::undo_in_project;

}  // namespace redoubt::client
