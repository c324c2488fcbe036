#pragma once

#include <string>
#include <vector>

#include "workspace/apply/apply.h"
#include "workspace/mirror/mirror.h"
#include "workspace/sync/sync.h"
#include "workspace/sync/watches.h"

namespace redoubt::workspace {

// What is fixed about a sandbox's workspace.
struct WorkspaceSpec {
  std::string sandbox_id;
  std::string sandbox;  // its name
  // The project, and then its git directory where that lies outside it.
  std::vector<WorkspaceRoot> roots;
  HidingRules hiding;
  Strings policy_files;
  // The stores of all sandboxes' layers, which say what snapshots are in use.
  std::function<Result<Strings>()> all_stores;
};

// How a workspace reaches its sandbox while that runs.
struct RunningSandbox {
  // Freezes it, if it is not frozen yet, and gives its root. Fails where that cannot be reached.
  std::function<Result<const Directory*>()> enter;
  // Returns once its programs see what has been written through that root.
  std::function<Result<>()> await_fresh_view;
};

// The one way in for everything that reads or changes a sandbox's layers. The sandbox must be
// locked and, if it is running, frozen; only a sync freezes it by itself. The states are in
// docs/reference/workspace.md.
class Workspace {
 public:
  // `running` is null where the sandbox is stopped.
  Workspace(WorkspaceSpec spec, const Directory& state, const Environment& environment,
            const RunningSandbox* running)
      : spec_(std::move(spec)),
        state_(state),
        git_(environment, spec_.roots.at(0).host),
        running_(running) {}

  struct Prepared {
    Strings hidden;
    Strings tracked;
    std::string sync_paused;               // see SyncReport
    std::vector<Snapshot::Ref> snapshots;  // beneath each root's upper directory
  };
  // Readies the layers for a run. A sandbox without changes starts from the project as it is now,
  // and any other is synced. Each store must have its upper directory.
  Result<Prepared> prepare(bool as_copy, const CopyProgress& progress);
  bool is_prepared() const;
  bool is_copy() const;

  // It points into this object, and holds until the next call of any kind.
  Result<Review> review(ReviewDepth depth);
  Result<ApplyReport> apply(const ApplyRequest& request, const Announce& announce);
  Result<ApplyReport> undo(const ApplyRecord& record, const Announce& announce);
  Result<SyncReport> sync();
  // Throws away the changes at these paths, and gives how many there were.
  Result<size_t> drop(const Strings& paths);

  struct Followed {
    SyncReport report;
    WatchResult watches;
    bool is_unsettled = false;  // the host's git is at work, so nothing was done
  };
  // The sync that a supervisor starts by itself. It adds what has to be watched to `inotify`.
  Result<Followed> follow(int inotify);
  Result<> watch_views(int inotify, WatchResult& result);

  const HostGit& git() const { return git_; }

 private:
  // The project as it is now. The mirrors stay locked for as long as this lives.
  struct Taken {
    std::vector<Mirror> mirrors;
    Strings names;
    std::vector<Snapshot::Ref> snapshots;
    int64_t time_ns = 0;
  };
  Result<Taken> take_snapshots(bool follows_baseline, const CopyProgress& progress = {}) const;
  void remove_unused_snapshots(const Taken& taken) const;
  Result<> open_layers();
  Result<> start_from(const Taken& taken, bool as_copy);
  Result<bool> has_nothing_of_its_own();
  Result<SyncReport> sync_with(const Taken& taken, bool is_automatic);
  void note_files_on_other_branch(ApplyReport& report);

  WorkspaceSpec spec_;
  const Directory& state_;
  HostGit git_;
  const RunningSandbox* running_;
  LayerList layers_;
};

// The ids of a mirror's snapshots that the layers in these stores use.
PathSet snapshots_in_use(const Strings& stores, const std::string& mirror);

}  // namespace redoubt::workspace
