#include "workspace/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/path.h"
#include "base/unicode.h"
#include "workspace/copy.h"
#include "workspace/history/undo.h"
#include "workspace/sync/view_writer.h"
#include "workspace/upgrade.h"

namespace redoubt::workspace {
namespace {

// In the project's store, while its layers are emptied or filled: what they hold is nobody's work.
constexpr const char* kRenewingName = "renewing";

// Paths that a review names have to exist in it, or a slip of the hand would pass for success.
Result<> check_named(const Review& review, const Strings& paths) {
  for (const std::string& path : paths) {
    const auto is_named = [&](const Change& change) { return is_selected({path}, change.name); };
    if (std::ranges::none_of(review.changes, is_named)) {
      return fail_input("the sandbox has no change at " + (path.empty() ? "." : path),
                        "see what it has changed: redoubt diff --stat");
    }
  }
  return {};
}

Result<> point_at(const Directory& store, const std::string& mirror, const Snapshot& snapshot) {
  TRY(store.remove(kSnapshotLinkName));
  return store.make_link(kSnapshotLinkName, join_path(mirror, snapshot.id()));
}

// A checkout writes the files and then the index, with its lock held, and moves HEAD just after.
bool git_is_at_work(const std::string& project) {
  constexpr int64_t kSettlingNs = 100'000'000;
  const std::string own = find_git_directories(project).own;
  if (own.empty()) return false;
  const auto index = file_status(own + "/index");
  return file_status(own + "/index.lock") || file_status(own + "/HEAD.lock") ||
         (index && std::abs(wall_clock_ns() - nanoseconds(index->st_ctim)) < kSettlingNs);
}

}  // namespace

PathSet snapshots_in_use(const Strings& stores, const std::string& mirror) {
  PathSet ids;
  for (const std::string& store : stores) {
    const std::string target = read_link(-1, join_path(store, kSnapshotLinkName)).value_or("");
    if (parent_path(target) != mirror) continue;
    ids.insert(base_name(target));
    const std::string synced = read_link(-1, join_path(store, kSyncedLinkName)).value_or("");
    for (std::string& id : split(synced, ' ')) ids.insert(std::move(id));
  }
  return ids;
}

bool Workspace::is_prepared() const {
  const auto store = Directory::open(spec_.roots[0].store);
  if (!store || store->has(kRenewingName)) return false;
  // Without its link, a layer that has something in it is damaged, and must not pass for new.
  return store->has(kSnapshotLinkName) || is_old_layer(*store) ||
         !DiskTree(*store).names_in(kUpperName).empty();
}

bool Workspace::is_copy() const {
  return is_regular_file(join_path(spec_.roots[0].store, kCopyListingName));
}

Result<Workspace::Taken> Workspace::take_snapshots(bool follows_baseline,
                                                   const CopyProgress& progress) const {
  Taken taken{.time_ns = wall_clock_ns()};
  const std::string& project = spec_.roots[0].host;
  for (size_t i = 0; i < spec_.roots.size(); ++i) {
    const Directory host =
        TRY(or_fix(Directory::open(spec_.roots[i].host), "put it back, or discard the sandbox"));
    // A sandbox stays with its mirror when its project is moved.
    const std::string& name = taken.names.emplace_back(
        layers_.empty() ? Mirror::name_for(project, host.path()) : layers_[i]->mirror_name());
    Mirror& mirror = taken.mirrors.emplace_back(TRY(Mirror::open(state_, name)));
    const MirrorRequest request{
        .rules = spec_.hiding,
        .project = i == 0 ? nullptr : taken.snapshots[0],
        .follows = follows_baseline ? layers_[i]->baseline().snapshot() : nullptr,
        .progress = progress};
    taken.snapshots.push_back(
        TRY(located(mirror.take(host, project, git_, request), "cannot mirror " + host.path())));
  }
  return taken;
}

void Workspace::remove_unused_snapshots(const Taken& taken) const {
  for (size_t i = 0; i < taken.mirrors.size(); ++i) {
    if (!taken.mirrors[i].has_grown()) continue;
    ignore_failure(taken.mirrors[i].remove_unused([&] {
      return spec_.all_stores().map(
          [&](const Strings& stores) { return snapshots_in_use(stores, taken.names[i]); });
    }));
  }
}

Result<> Workspace::open_layers() {
  layers_.clear();
  std::vector<bool> is_old;
  is_old.reserve(spec_.roots.size());
  for (const WorkspaceRoot& root : spec_.roots)
    is_old.push_back(is_old_layer(TRY(Directory::open(root.store))));
  if (contains(is_old, true)) {
    if (running_ != nullptr) {
      return fail(concat("the sandbox ", spec_.sandbox, " is run by an earlier release of redoubt"),
                  "let its command end, or: redoubt stop " + spec_.sandbox);
    }
    const Taken taken = TRY(take_snapshots(false));
    for (size_t i = 0; i < is_old.size(); ++i) {
      if (!is_old[i]) continue;
      const Directory store = TRY(Directory::open(spec_.roots[i].store));
      TRY(Baseline::erase(store));
      TRY(point_at(store, taken.names[i], *taken.snapshots[i]));
      // The listing that it replaces is about to be removed.
      TRY(check(syncfs(store.fd()), "cannot write to disk: ", store.path()));
    }
  }
  for (const WorkspaceRoot& root : spec_.roots)
    layers_.push_back(TRY(Layer::open(root, state_, !layers_.empty())));
  for (size_t i = 0; i < is_old.size(); ++i) {
    if (is_old[i]) TRY(upgrade_layer(layers_, *layers_[i], git_));
  }
  return {};
}

Result<Review> Workspace::review(ReviewDepth depth) {
  TRY(open_layers());
  return review_layers(layers_, git_, spec_.policy_files, depth);
}

Result<> Workspace::start_from(const Taken& taken, bool as_copy) {
  layers_.clear();
  const Directory first = TRY(Directory::open(spec_.roots[0].store));
  const bool is_used = first.has(kSnapshotLinkName) || first.has(kRenewingName);
  if ((is_used || as_copy) && !first.has(kRenewingName)) TRY(first.create(kRenewingName, ""));
  for (size_t i = spec_.roots.size(); i-- > 0;) {
    const Directory store = TRY(Directory::open(spec_.roots[i].store));
    if (is_used) {
      for (const std::string& name : DiskTree(store).names_in(kUpperName))
        TRY(store.remove(join_path(kUpperName, name)));
      TRY(store.remove(kCopyListingName));
      TRY(Baseline::erase(store));
    }
    TRY(point_at(store, taken.names[i], *taken.snapshots[i]));
    if (as_copy) TRY(fill_copy(*taken.snapshots[i], store));
  }
  return is_used || as_copy ? first.remove(kRenewingName) : Result<>();
}

Result<bool> Workspace::has_nothing_of_its_own() {
  const Review found = TRY(review(ReviewDepth::kSummary));
  return found.is_empty() &&
         std::ranges::all_of(found.repositories, [](const Repository& repository) {
           const auto is_known = [&](const auto& ref) {
             return ref.second == repository.base.value_of(ref.first) ||
                    repository.settled.contains(ref.first);
           };
           return repository.added_work_trees.empty() && !is_mid_rebase(repository) &&
                  std::ranges::all_of(repository.ours.refs, is_known);
         });
}

Result<Workspace::Prepared> Workspace::prepare(bool as_copy, const CopyProgress& progress) {
  const bool starts_anew =
      !is_prepared() || as_copy != is_copy() || (TRY(has_nothing_of_its_own()) && !as_copy);
  if (starts_anew) layers_.clear();
  // The review may have moved the baselines in memory.
  if (!starts_anew) TRY(open_layers());
  const Taken taken = TRY(take_snapshots(false, progress));
  Prepared prepared{.snapshots = taken.snapshots};
  if (starts_anew) {
    TRY(start_from(taken, as_copy));
  } else {
    prepared.sync_paused = TRY(sync_with(taken, false)).paused;
    for (size_t i = 0; i < layers_.size(); ++i) prepared.snapshots[i] = layers_[i]->lower_ref();
    layers_.clear();
  }
  remove_unused_snapshots(taken);
  for (size_t i = 0; i < taken.snapshots.size(); ++i) {
    const JsonValue& facts = taken.snapshots[i]->facts();
    for (const std::string& path : facts["hidden"].texts())
      prepared.hidden.push_back(i == 0 ? path : join_path(spec_.roots[i].host, path));
    std::ranges::move(facts["tracked"].texts(), std::back_inserter(prepared.tracked));
  }
  return prepared;
}

Result<SyncReport> Workspace::sync_with(const Taken& taken, bool is_automatic) {
  const Directory* root = running_ != nullptr ? TRY(running_->enter()) : nullptr;
  SyncReport report =
      TRY(sync_layers({layers_, taken.snapshots, taken.time_ns, git_, root, is_automatic}));
  if (running_ != nullptr) TRY(running_->await_fresh_view());
  return report;
}

Result<SyncReport> Workspace::sync() {
  TRY(open_layers());
  // Half of another sandbox's apply is nothing to base this one on.
  Fd turn = TRY(History(state_).lock_project(spec_.roots[0].host));
  const Taken taken = TRY(take_snapshots(false));
  turn.close();
  SyncReport report = TRY(sync_with(taken, false));
  remove_unused_snapshots(taken);
  return report;
}

Result<Workspace::Followed> Workspace::follow(int inotify) {
  TRY(open_layers());
  const std::string& project = spec_.roots[0].host;
  Fd turn = TRY(History(state_).lock_project(project));
  Followed followed{.is_unsettled = git_is_at_work(project)};
  if (followed.is_unsettled) return followed;
  const Taken taken = TRY(take_snapshots(true));
  turn.close();
  followed.is_unsettled = git_is_at_work(project);
  bool has_any = false;
  for (size_t i = 0; i < layers_.size(); ++i) {
    watch_host(inotify, layers_[i]->host(), *taken.snapshots[i], followed.watches);
    has_any = has_any || has_news(*layers_[i], *taken.snapshots[i]);
  }
  if (has_any && !followed.is_unsettled) followed.report = TRY(sync_with(taken, true));
  remove_unused_snapshots(taken);
  return followed;
}

Result<> Workspace::watch_views(int inotify, WatchResult& result) {
  const Directory& root = *TRY(running_->enter());
  for (const auto& layer : layers_) watch_view(inotify, *layer, root, result);
  return {};
}

Result<size_t> Workspace::drop(const Strings& paths) {
  const Directory* root = running_ != nullptr ? TRY(running_->enter()) : nullptr;
  size_t dropped = 0;
  {
    const Review found = TRY(review(ReviewDepth::kFull));
    TRY(check_named(found, paths));
    const Strings whole = with_groups(found, paths);
    std::vector<const Change*> chosen;
    for (const Change& change : found.changes) {
      if (is_selected(whole, change.name) && !same_version(change.base, change.own))
        chosen.push_back(&change);
      if (is_selected(whole, change.name) && !change.implied) ++dropped;
    }
    const auto put_back = [&](const Change& change, bool removes) -> Result<> {
      Baseline& baseline = change.layer->baseline();
      const std::string& path = change.path_in_sandbox();
      const bool is_kept =
          change.base.has_content() || !(change.base.is_file() || change.base.is_link());
      const Version wanted = is_kept ? change.base : baseline.snapshot()->at(path);
      if (wanted.exists() == removes) return {};
      TRY(TRY(ViewWriter::open(*change.layer, root)).put(path, wanted));
      baseline.discarded.insert(path);
      baseline.written_blind.erase(path);
      return baseline.set(path, wanted);
    };
    for (const Change* change : std::views::reverse(chosen)) TRY(put_back(*change, true));
    for (const Change* change : chosen) TRY(put_back(*change, false));
    for (const auto& layer : layers_) TRY(layer->baseline().save());
  }
  TRY(sync());
  return dropped;
}

// After their branch has landed, those that are left were never committed.
void Workspace::note_files_on_other_branch(ApplyReport& report) {
  const auto left = review(ReviewDepth::kFull);
  if (!left) return;
  for (const Repository& repository : left->repositories) {
    if (repository.route != Repository::Route::kOtherBranch || repository.has_pending() ||
        is_mid_rebase(repository))
      continue;
    PathSet files;
    PathSet ignored;
    for (const Change& change : left->changes) {
      if (change.implied || left->repository_of(change) != &repository) continue;
      change.ignored_with.empty() ? files.insert(change.name) : ignored.insert(change.ignored_with);
    }
    report.notes.push_back(repository.why_other_branch + ", so your work tree stays as it is");
    if (!ignored.empty())
      report.notes.push_back("ignored by git, and still in the sandbox: " +
                             command_line({ignored.begin(), ignored.end()}));
    if (files.empty()) continue;
    report.waiting.push_back(concat(counted(files.size(), "uncommitted file"),
                                    " not applied; switch to ", describe_head(repository.ours.head),
                                    " and apply again, or: redoubt apply ", spec_.sandbox,
                                    " --branch BRANCH"));
  }
}

Result<ApplyReport> Workspace::apply(const ApplyRequest& request, const Announce& announce) {
  const History history(state_);
  const std::string& project = spec_.roots[0].host;
  const Fd turn = TRY(history.lock_project(project));
  const bool is_live = !request.live_run.empty();
  ApplyReport report;
  bool is_apart = false;
  {
    const Review reviewed = TRY(review(is_live ? ReviewDepth::kLive : ReviewDepth::kFull));
    TRY(check_named(reviewed, request.paths));
    const ApplyRecord record{.project = project,
                             .project_identity = identity_of(project),
                             .sandbox_id = spec_.sandbox_id,
                             .sandbox = spec_.sandbox,
                             .live_run = request.live_run};
    report = TRY(apply_review(reviewed, request, {layers_, git_, history, record, announce}));
    is_apart = std::ranges::count(reviewed.repositories, Repository::Route::kOtherBranch,
                                  &Repository::route) > 0;
  }
  if (is_apart && !is_live && request.paths.empty() && request.branch.empty())
    note_files_on_other_branch(report);
  return report;
}

Result<ApplyReport> Workspace::undo(const ApplyRecord& record, const Announce& announce) {
  const History history(state_);
  const std::string& project = spec_.roots[0].host;
  const Fd turn = TRY(history.lock_project(project));
  TRY(open_layers());
  return undo_apply({history, record, project, layers_, git_, announce});
}

}  // namespace redoubt::workspace
