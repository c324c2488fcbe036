#pragma once

#include <memory>

#include "ipc/channel.h"
#include "store/kept_home/kept_report.h"
#include "store/state.h"
#include "workspace/workspace.h"

namespace redoubt::lifecycle {

// A sandbox that nothing else changes for as long as this lives: it is locked and, if it is
// running, frozen.
class LockedSandbox {
 public:
  enum class Freeze : uint8_t { kAtOnce, kWhenNeeded };
  static Result<std::unique_ptr<LockedSandbox>> lock(const store::Host& host,
                                                     const store::State& state,
                                                     const std::string& id,
                                                     Freeze freeze = Freeze::kAtOnce);
  // For reading its files from outside: waits a moment for a running sandbox to freeze. A suspended
  // supervisor cannot say whether it is, and may be resumed at any time.
  enum class IfUnfrozen : uint8_t { kRefuse, kGoOn };
  static Result<std::unique_ptr<LockedSandbox>> lock_frozen(const store::Host& host,
                                                            const store::State& state,
                                                            const std::string& id,
                                                            IfUnfrozen if_unfrozen);

  const store::SandboxRecord& record() const { return sandbox_.record(); }
  bool is_running() const { return supervisor_.fd() >= 0; }
  // Fails where the sandbox has no project.
  Result<workspace::Workspace*> workspace();

  // A sandbox without a project has no changes.
  Result<workspace::ChangeSummary> summarise() const;
  // Without a project, or where the request names a directory, see directory_diff.h.
  Result<workspace::ChangeSummary> diff(const workspace::DiffRequest& request,
                                        const workspace::TextSink& sink) const;
  Result<workspace::ReviewOutline> outline() const;
  // These write the journal, and end an unnamed sandbox that has nothing left to apply.
  Result<workspace::ApplyReport> apply(const workspace::ApplyRequest& request);
  // What a live sandbox has changed so far, but for what has to wait.
  Result<workspace::ApplyReport> apply_live();
  // Without an id, its last apply.
  Result<workspace::ApplyReport> undo(std::string apply_id = {});
  Result<size_t> drop(const Strings& paths);
  // Brings in what the host has changed, unless the user has asked for no syncs by themselves.
  Result<workspace::FollowReport> follow(int inotify, bool syncs, bool is_live);
  Result<> discard();
  // For one without changes: removes it unless it is named or running, but for what undo needs.
  Result<> retire();
  // Saves its conversations in the project's kept home, and if its work is accepted, its memory and
  // caches too. A running sandbox does so when it ends.
  Result<store::KeptReport> save_home(bool is_accepted) const;
  // What an apply would change in the kept memory, in words. Nothing while it runs.
  Result<Strings> waiting_memory() const;
  // For one that stays: has its record reach the disk.
  Result<> keep() const { return sandbox_.save_durably(); }

  workspace::Journal announcer(std::string_view type) const;

 private:
  LockedSandbox(const store::Host& host, const store::State& state, store::StoredSandbox sandbox)
      : host_(host), state_(state), sandbox_(std::move(sandbox)) {}
  Result<> freeze();
  Strings work_in_home() const;
  workspace::WorkElsewhere work_elsewhere() const;
  Result<> retire_if_spent();
  Result<> accept_home(const workspace::ApplyRequest& request, workspace::ApplyReport& report);

  const store::Host& host_;
  const store::State& state_;
  store::StoredSandbox sandbox_;
  ipc::Channel supervisor_;
  bool has_asked_to_freeze_ = false;
  bool has_answered_ = false;
  Directory root_;  // closed unless all of the sandbox is frozen
  workspace::RunningSandbox running_;
  std::optional<workspace::Workspace> workspace_;
};

Result<bool> is_running(const store::StoredSandbox& sandbox);

// Writes records of one type to a sandbox's journal, whether or not the sandbox is still kept.
workspace::Journal journal_announcer(const store::State& state, std::string sandbox_id,
                                     std::string_view type);

}  // namespace redoubt::lifecycle
