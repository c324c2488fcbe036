#include "lifecycle/locked_sandbox.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "confine/owner_access.h"
#include "control/control_messages.h"
#include "control/control_socket.h"
#include "journal/delivery.h"
#include "journal/traffic/spool_recovery.h"
#include "journal/writer.h"
#include "lifecycle/directory_diff.h"
#include "lifecycle/home_work.h"
#include "store/kept_home/kept_home.h"
#include "store/sandbox_trees.h"
#include "workspace/frozen_list.h"

namespace redoubt::lifecycle {
namespace {

using namespace control_protocol;

constexpr int64_t kFreezeRetryMs = 1500;

}  // namespace

Result<bool> is_running(const store::StoredSandbox& sandbox) {
  return static_cast<bool>(TRY(control::connect_to_control(sandbox.directory())));
}

Result<std::unique_ptr<LockedSandbox>> LockedSandbox::lock(const store::Host& host,
                                                           const store::State& state,
                                                           const std::string& id, Freeze freeze) {
  std::unique_ptr<LockedSandbox> locked(
      new LockedSandbox(host, state, TRY(store::StoredSandbox::open(state.directory(), id))));
  TRY(locked->sandbox_.lock());
  locked->supervisor_ =
      ipc::Channel(TRY(control::connect_to_control(locked->sandbox_.directory())));
  if (const auto frozen = freeze == Freeze::kAtOnce ? locked->freeze() : Result<>(); !frozen) {
    if (!frozen.error().is_hang_up()) return Failure(frozen.error());
    locked->supervisor_ = ipc::Channel();
  }
  LockedSandbox* self = locked.get();
  locked->running_.enter = [self]() -> Result<const Directory*> {
    TRY(self->freeze());
    if (self->root_.fd() >= 0) return &self->root_;
    return Failure({.message = "the sandbox is suspended, or a process in it is being debugged",
                    .fix = "resume it with fg, or end the debugger",
                    .kind = ErrorKind::kSuspended});
  };
  locked->running_.await_fresh_view = [self]() -> Result<> {
    TRY(self->supervisor_.send(Refresh{self->record().project}));
    TRY(self->supervisor_.receive<Refresh>());
    return {};
  };
  locked->workspace_.emplace(locked->sandbox_.workspace_spec(), state.directory(), host.environment,
                             locked->is_running() ? &locked->running_ : nullptr);
  return locked;
}

Result<std::unique_ptr<LockedSandbox>> LockedSandbox::lock_frozen(const store::Host& host,
                                                                  const store::State& state,
                                                                  const std::string& id,
                                                                  IfUnfrozen if_unfrozen) {
  // A freeze fails at once while a rename waits or the sandbox ends, and both soon pass.
  for (const int64_t deadline = steady_clock_ms() + kFreezeRetryMs;; usleep(20'000)) {
    auto locked = TRY(lock(host, state, id));
    if (!locked->is_running() || locked->root_.fd() >= 0) return locked;
    const std::string& name = locked->record().name;
    if (!locked->has_answered_) {
      if (if_unfrozen == IfUnfrozen::kGoOn) return locked;
      return fail(ErrorKind::kSuspended, concat("the sandbox ", name, " is suspended"),
                  "resume it with fg, and try again");
    }
    if (steady_clock_ms() < deadline) continue;
    const std::string risk = concat(
        "the sandbox ", name, " cannot be frozen, so its files could change as they are read");
    if (if_unfrozen == IfUnfrozen::kGoOn) {
      say(risk);
      return locked;
    }
    return fail(ErrorKind::kSuspended, risk,
                "end any debugger in it and try again, or first: redoubt stop " + name);
  }
}

Result<> LockedSandbox::freeze() {
  if (!is_running() || std::exchange(has_asked_to_freeze_, true)) return {};
  TRY(supervisor_.send(control_protocol::Freeze{}));
  // After Ctrl-Z the sandbox is frozen already, and its supervisor cannot answer.
  if (!control::await_answer(supervisor_.fd())) return {};
  TRY(supervisor_.receive<Frozen>());
  has_answered_ = true;
  for (Fd& root : supervisor_.take_descriptors()) root_ = Directory(std::move(root), "/");
  return {};
}

Result<workspace::Workspace*> LockedSandbox::workspace() {
  if (record().project.empty()) {
    return fail(
        concat("the sandbox ", record().name, " has no project: it was run with --no-workspace"));
  }
  TRY(sandbox_.move_old_undo_log(state_.directory()));
  if (workspace_->is_prepared()) return &*workspace_;
  return fail(concat("the sandbox ", record().name, " has no changes: its start was interrupted"),
              "run it again");
}

Strings LockedSandbox::work_in_home() const {
  const auto find = [&]() -> Result<Strings> { return find_work_in_home(host_, sandbox_); };
  const auto found = confine::OwnerAccess::open(record().is_root).and_then([&](const auto& access) {
    return access.run(find);
  });
  return found ? *found : Strings{"what may be in its home: " + found.error().message};
}

workspace::WorkElsewhere LockedSandbox::work_elsewhere() const {
  if (!workspace_->is_prepared() || record().finished) return {};
  return {work_in_home(), !record().is_named()};
}

Result<workspace::ChangeSummary> LockedSandbox::summarise() const {
  workspace::ChangeSummary summary = TRY(workspace_->summarise());
  workspace::WorkElsewhere work = work_elsewhere();
  if (work.counts_as_change && !work.lines.empty()) summary.has_changes = true;
  summary.elsewhere = std::move(work.lines);
  return summary;
}

Result<workspace::ChangeSummary> LockedSandbox::diff(const workspace::DiffRequest& request,
                                                     const workspace::TextSink& sink) const {
  if (record().project.empty() || !request.directory.empty())
    return diff_directory(host_, state_, sandbox_, request, sink);
  return workspace_->diff(request, work_elsewhere(), sink);
}

Result<workspace::ReviewOutline> LockedSandbox::outline() const {
  return workspace_->outline(work_elsewhere());
}

workspace::Journal journal_announcer(const store::State& state, std::string sandbox_id,
                                     std::string_view type) {
  return [&state, id = std::move(sandbox_id), type](const JsonObject& fields) -> Result<> {
    const journal::Delivery delivery = TRY(journal::Delivery::resume(state.directory(), id));
    journal::collect_spool(state.directory(), id);
    journal::JournalWriter journal = TRY(journal::JournalWriter::open(state.directory(), id));
    TRY(journal.append(type, fields));
    return journal.checkpoint();
  };
}

workspace::Journal LockedSandbox::announcer(std::string_view type) const {
  return journal_announcer(state_, record().id, type);
}

Result<> LockedSandbox::retire_if_spent() {
  if (record().is_named() || is_running()) return {};
  if (TRY(summarise()).has_changes) return {};
  store::abandon_kept_home(state_.directory(), sandbox_.directory(), record().name);
  return retire();
}

Result<store::KeptReport> LockedSandbox::save_home(bool is_accepted) const {
  if (is_running()) return store::KeptReport();
  auto report = store::save_kept_home(state_.directory(), sandbox_.directory(), is_accepted);
  if (!report) {
    return fail(
        concat("cannot save to the project's kept home: ", report.error().message),
        concat(report.error().fix.empty() ? "check that the disk has room" : report.error().fix,
               "; then: redoubt apply ", record().name));
  }
  if (!report->memory.empty())
    TRY(announcer("home.memory")(JsonObject().texts("paths", report->memory)));
  return report;
}

Result<Strings> LockedSandbox::waiting_memory() const {
  if (is_running() || !sandbox_.directory().has(store::kKeptHomeName)) return Strings();
  return TRY(confine::OwnerAccess::open(record().is_root)).run([&] {
    return store::describe_waiting_memory(sandbox_.directory());
  });
}

// A part of the work does not speak for the memory, unless nothing else is left.
Result<> LockedSandbox::accept_home(const workspace::ApplyRequest& request,
                                    workspace::ApplyReport& report) {
  if (!sandbox_.directory().has(store::kKeptHomeName)) return {};
  const bool is_whole = request.paths.empty() && request.declined.empty() && request.except.empty();
  if (!is_whole && TRY(summarise()).has_changes) return {};
  const store::KeptReport kept = TRY(save_home(true));
  if (const std::string saved = kept.describe_saved(); !saved.empty())
    report.notes.push_back("kept for the next run: " + saved);
  for (std::string& warning : kept.brief_warnings()) report.notes.push_back(std::move(warning));
  return {};
}

Result<> LockedSandbox::retire() {
  if (record().is_named() || is_running()) return {};
  TRY(sandbox_.move_old_undo_log(state_.directory()));
  if (workspace::History::last_of(sandbox_.directory()).empty()) return sandbox_.remove();
  sandbox_.record().finished = true;
  TRY(sandbox_.save_durably());
  for (const char* name :
       {store::kKeptHomeName, store::kHomeWorkName, store::StoredSandbox::kSystemName})
    TRY(confine::remove_as_any_owner(sandbox_.directory(), name));
  for (const store::SandboxTree* tree : {&store::kSystemTree, &store::kHomeTree})
    TRY(workspace::set_frozen_ids(sandbox_.directory(), tree->name, {}));
  return confine::remove_as_any_owner(sandbox_.directory(), store::StoredSandbox::kHomeName);
}

Result<workspace::ApplyReport> LockedSandbox::apply(const workspace::ApplyRequest& request) {
  workspace::ApplyReport report =
      TRY(TRY(workspace())->apply(request, announcer("workspace.apply")));
  const Strings elsewhere =
      request.paths.empty() && !record().finished ? work_in_home() : Strings();
  for (const std::string& work : elsewhere) report.notes.push_back("not applied: " + work);
  if (!elsewhere.empty() && !record().is_named())
    report.notes.push_back("the sandbox is kept for that, until: redoubt discard " + record().name);
  if (!report.is_complete()) return report;
  // The files have been applied all the same, and the sandbox stays for another try.
  if (const auto accepted = accept_home(request, report); !accepted) {
    report.notes.push_back(concat(accepted.error().message, "; ", accepted.error().fix));
    return report;
  }
  TRY(report.is_all_on_branch && elsewhere.empty() ? retire() : retire_if_spent());
  return report;
}

Result<workspace::ApplyReport> LockedSandbox::apply_live() {
  TRY(freeze());
  return TRY(workspace())
      ->apply({.live_run = concat(record().started_ns)}, announcer("workspace.apply"));
}

Result<workspace::ApplyReport> LockedSandbox::undo(std::string apply_id) {
  workspace::Workspace* layers = TRY(workspace());
  const bool is_named = !apply_id.empty();
  if (!is_named) apply_id = workspace::History::last_of(sandbox_.directory());
  const auto found = parse_unsigned(apply_id, 16)
                         ? workspace::History(state_.directory()).find(apply_id)
                         : fail_with_errno(ENOENT, "");
  if (!found && !found.error().is_not_found()) return Failure(found.error());
  if (!found || found->sandbox_id != record().id ||
      (!is_named && found->status == workspace::ApplyRecord::Status::kUndone))
    return fail("there is no apply to take back");
  if (is_running() && found->live_run == concat(record().started_ns)) {
    return fail(concat("the sandbox ", record().name, " is live, and would apply it all again"),
                "end its command first, or: redoubt stop " + record().name);
  }
  // Before the changes return to it, so that an interruption cannot leave them to be pruned.
  if (std::exchange(sandbox_.record().finished, false)) TRY(sandbox_.save_durably());
  auto report = layers->undo(found->id, announcer("workspace.undo"));
  if (!report) TRY(retire_if_spent());
  return report;
}

Result<workspace::FollowReport> LockedSandbox::follow(int inotify, bool syncs, bool is_live) {
  return TRY(workspace())->follow(inotify, syncs, is_live);
}

Result<size_t> LockedSandbox::drop(const Strings& paths) {
  const size_t dropped = TRY(TRY(workspace())->drop(paths));
  TRY(retire_if_spent());
  return dropped;
}

Result<> LockedSandbox::discard() {
  if (is_running())
    return fail(concat("the sandbox ", record().name, " is running"),
                "end its command first, or: redoubt stop " + record().name);
  TRY(sandbox_.move_old_undo_log(state_.directory()));
  store::abandon_kept_home(state_.directory(), sandbox_.directory(), record().name);
  return sandbox_.remove();
}

}  // namespace redoubt::lifecycle
