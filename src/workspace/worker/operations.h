#pragma once

#include "workspace/worker/apply/apply.h"
#include "workspace/worker/parent.h"

namespace redoubt::workspace {

// What the worker does with a sandbox's layers. Workspace describes each operation.
class LayerOperations {
 public:
  struct Parts {
    const WorkspaceSpec& spec;
    const Directory& state;
    const HostGit& git;
    Parent& parent;
    bool is_running = false;
    const Directory* view = nullptr;  // the root of the running sandbox, if the job may write there
  };
  explicit LayerOperations(const Parts& parts) : parts_(parts) {}

  // It points into this object, and is valid until the next call of any kind.
  Result<Review> review(ReviewDepth depth);
  Result<ApplyReport> apply(ApplyRequest request);
  Result<ApplyReport> undo(const ApplyRecord& record);
  // Nothing where the layers have no work in them, and so are better made anew.
  Result<std::optional<SyncReport>> resume();
  Result<SyncReport> sync();
  Result<size_t> drop(const Strings& paths);
  Result<FollowReport> follow(int inotify);
  Result<> watch_views(int inotify, WatchResult& result);

 private:
  // The project as it is now, in snapshots that the parent has taken.
  struct Taken {
    Strings mirrors;
    std::vector<Snapshot::Ref> snapshots;
    int64_t time_ns = 0;
  };
  Result<Taken> take_snapshots(bool follows_baseline) const;
  Result<> open_layers();
  Result<bool> has_nothing_of_its_own();
  Result<bool> is_fork_in_step();
  Result<SyncReport> sync_with(const Taken& taken, bool is_automatic);
  void note_files_on_other_branch(ApplyReport& report);
  Announce announcer() const;
  const std::string& project() const { return parts_.spec.roots.at(0).host; }

  Parts parts_;
  LayerList layers_;
};

}  // namespace redoubt::workspace
