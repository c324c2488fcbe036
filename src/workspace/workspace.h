#pragma once

#include "workspace/history.h"
#include "workspace/worker_broker.h"

namespace redoubt::workspace {

// Work in a sandbox's home, which a review names although no apply brings it back.
struct WorkElsewhere {
  Strings lines;
  bool counts_as_change = false;  // the sandbox would be removed with it otherwise
};

// Writes the journal's record. If it fails, nothing is changed.
using Journal = std::function<Result<>(const JsonObject& fields)>;

// The one way in for everything that reads or changes a sandbox's layers. Each call runs a confined
// worker (workspace/worker/), so the caller parses nothing that the sandbox wrote. The sandbox must
// be locked and, if it is running, frozen; only a sync freezes it by itself. The states are in
// docs/reference/workspace.md.
class Workspace {
 public:
  // `running` is null where the sandbox is stopped. Without roots, it has no changes.
  Workspace(WorkspaceSpec spec, const Directory& state, const Environment& environment,
            const RunningSandbox* running)
      : spec_(std::move(spec)),
        state_(state),
        git_(environment, spec_.roots.empty() ? "" : spec_.roots[0].host),
        running_(running) {}

  struct Prepared {
    Strings hidden;
    Strings tracked;
    std::string sync_paused;               // see SyncReport
    std::vector<Snapshot::Ref> snapshots;  // beneath each root's upper directory
  };
  // Readies the layers for a run. A sandbox without changes starts from the project as it is now,
  // and any other is synced. Each store must have its upper directory.
  Result<Prepared> prepare(bool as_copy, const CopyProgress& progress) const;
  bool is_prepared() const {
    return !spec_.roots.empty() && workspace::is_prepared(spec_.roots[0]);
  }
  bool is_copy() const { return workspace::is_copy(spec_.roots.at(0)); }

  Result<ChangeSummary> summarise() const;
  Result<ChangeSummary> diff(const DiffRequest& request, const WorkElsewhere& elsewhere,
                             const TextSink& sink) const;
  Result<ReviewOutline> outline(const WorkElsewhere& elsewhere) const;
  // Those between lines, at or beneath these paths.
  Result<Conflicts> conflicts(const Strings& paths) const;

  Result<ApplyReport> apply(const ApplyRequest& request, const Journal& journal) const;
  Result<ApplyReport> undo(const std::string& apply_id, const Journal& journal) const;
  Result<SyncReport> sync() const;
  // Throws away the changes at these paths, and gives how many there were.
  Result<size_t> drop(const Strings& paths) const;
  // The sync that a supervisor starts by itself. It adds what has to be watched to `inotify`: the
  // project if it `syncs`, and the sandbox's view if it `is_live`.
  Result<FollowReport> follow(int inotify, bool syncs, bool is_live) const;

 private:
  // Nothing where the layers have no work in them.
  Result<std::optional<Prepared>> resume(const CopyProgress& progress) const;
  WorkerBroker::Parts parts() const { return {spec_, state_, git_, running_}; }

  WorkspaceSpec spec_;
  const Directory& state_;
  HostGit git_;
  const RunningSandbox* running_;
};

// For an apply whose sandbox has been removed or damaged. `project` is where that is now.
Result<ApplyReport> undo_without_sandbox(const Directory& state, const Environment& environment,
                                         const std::string& project, const std::string& apply_id,
                                         const Journal& journal);

// The sandbox must be locked and, if it is running, frozen.
Result<ChangeSummary> diff_directory(WorkspaceSpec spec, const Directory& state,
                                     const Environment& environment,
                                     const protocol::DiffDirectory& job, const TextSink& sink);

// One for each record.
Result<std::vector<ApplySummary>> summarise_applies(const Directory& state,
                                                    const std::vector<ApplyRecord>& records);

}  // namespace redoubt::workspace
