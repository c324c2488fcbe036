#include "workspace/worker/operations.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/path.h"
#include "base/unicode.h"
#include "workspace/worker/history/undo.h"
#include "workspace/worker/sync/sync.h"
#include "workspace/worker/sync/view_writer.h"
#include "workspace/worker/sync/watches.h"
#include "workspace/worker/upgrade.h"

namespace redoubt::workspace {
namespace {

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

// A misspelt path is an error, since the file that it was meant to keep back would be applied.
Result<> decline_exceptions(const Review& review, ApplyRequest& request) {
  const PathSet named(request.except.begin(), request.except.end());
  if (named.empty()) return {};
  PathSet unmatched = named;
  request.declined.insert(named.begin(), named.end());
  for (const Change& change : review.changes) {
    for (std::string at = change.name; !at.empty() && at != "/"; at = parent_path(at)) {
      if (!named.contains(at)) continue;
      request.declined.insert(change.name);
      unmatched.erase(at);
    }
  }
  if (unmatched.empty()) return {};
  return fail_input(concat("nothing was applied: the sandbox has no change at '",
                           *unmatched.begin(), "' to leave out"),
                    "name paths as the diff does");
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

Result<LayerOperations::Taken> LayerOperations::take_snapshots(bool follows_baseline) const {
  SnapshotSet::Request request{.keeps_mirrors = !layers_.empty()};
  for (size_t i = 0; follows_baseline && i < layers_.size(); ++i)
    request.follows.push_back(layers_[i]->baseline().snapshot()->id());
  const Strings words = TRY(parts_.parent.ask(protocol::TakeSnapshots{request}));
  Taken taken{.time_ns = static_cast<int64_t>(parse_unsigned(words.at(0)).value_or(0))};
  for (size_t i = 1; i + 1 < words.size(); i += 2) {
    taken.mirrors.push_back(words[i]);
    taken.snapshots.push_back(TRY(open_snapshot(parts_.state, words[i], words[i + 1])));
  }
  return taken;
}

Announce LayerOperations::announcer() const {
  return [this](const Announcement& what) -> Result<> {
    TRY(parts_.parent.ask(protocol::Record{what}));
    return {};
  };
}

Result<> LayerOperations::open_layers() {
  layers_.clear();
  std::vector<bool> is_old;
  is_old.reserve(parts_.spec.roots.size());
  for (const WorkspaceRoot& root : parts_.spec.roots)
    is_old.push_back(is_old_layer(TRY(Directory::open(root.store))));
  if (contains(is_old, true)) {
    if (parts_.is_running) {
      return fail(
          concat("the sandbox ", parts_.spec.sandbox, " is run by an earlier release of redoubt"),
          "let its command end, or: redoubt stop " + parts_.spec.sandbox);
    }
    const Taken taken = TRY(take_snapshots(false));
    for (size_t i = 0; i < is_old.size(); ++i) {
      if (!is_old[i]) continue;
      const Directory store = TRY(Directory::open(parts_.spec.roots[i].store));
      TRY(erase_baseline(store));
      TRY(set_snapshot(store, taken.mirrors[i], taken.snapshots[i]->id()));
      // The listing that it replaces is about to be removed.
      TRY(check(syncfs(store.fd()), "cannot write to disk: ", store.path()));
    }
  }
  for (const WorkspaceRoot& root : parts_.spec.roots)
    layers_.push_back(TRY(Layer::open(root, parts_.state, !layers_.empty())));
  for (size_t i = 0; i < is_old.size(); ++i) {
    if (is_old[i]) TRY(upgrade_layer(layers_, *layers_[i], parts_.git));
  }
  return {};
}

Result<Review> LayerOperations::review(ReviewDepth depth) {
  TRY(open_layers());
  return review_layers(layers_, parts_.git, parts_.spec.policy_files, depth);
}

Result<bool> LayerOperations::has_nothing_of_its_own() {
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

// Then it starts without a look at any of its files, however many it has.
Result<bool> LayerOperations::is_fork_in_step() {
  TRY(open_layers());
  if (std::ranges::all_of(layers_, [](const auto& layer) { return layer->frozen().empty(); }))
    return false;
  const Taken taken = TRY(take_snapshots(false));
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (!layers_[i]->baseline().is_just(*taken.snapshots[i])) return false;
  }
  return true;
}

Result<std::optional<SyncReport>> LayerOperations::resume() {
  if (TRY(is_fork_in_step())) return SyncReport();
  // A copy is too slow to make anew.
  if (TRY(has_nothing_of_its_own()) && !is_copy(parts_.spec.roots[0])) return std::nullopt;
  // The review may have moved the baselines in memory.
  TRY(open_layers());
  const Taken taken = TRY(take_snapshots(false));
  return TRY(sync_with(taken, false));
}

Result<SyncReport> LayerOperations::sync_with(const Taken& taken, bool is_automatic) {
  SyncReport report = TRY(sync_layers(
      {layers_, taken.snapshots, taken.time_ns, parts_.git, parts_.view, is_automatic}));
  if (parts_.is_running) TRY(parts_.parent.ask(protocol::AwaitFreshView{}));
  return report;
}

Result<SyncReport> LayerOperations::sync() {
  TRY(open_layers());
  // Half of another sandbox's apply is nothing to base this one on.
  Fd turn = TRY(History(parts_.state).lock_project(project()));
  const Taken taken = TRY(take_snapshots(false));
  turn.close();
  return sync_with(taken, false);
}

Result<FollowReport> LayerOperations::follow(int inotify) {
  TRY(open_layers());
  Fd turn = TRY(History(parts_.state).lock_project(project()));
  FollowReport followed{.is_unsettled = git_is_at_work(project())};
  if (followed.is_unsettled) return followed;
  const Taken taken = TRY(take_snapshots(true));
  turn.close();
  followed.is_unsettled = git_is_at_work(project());
  for (size_t i = 0; i < layers_.size(); ++i) {
    watch_host(inotify, layers_[i]->host(), *taken.snapshots[i], followed.watches);
    followed.has_news = followed.has_news || has_news(*layers_[i], *taken.snapshots[i]);
  }
  if (parts_.view != nullptr && followed.has_news && !followed.is_unsettled)
    followed.sync = TRY(sync_with(taken, true));
  return followed;
}

Result<> LayerOperations::watch_views(int inotify, WatchResult& result) {
  if (layers_.empty()) TRY(open_layers());
  for (const auto& layer : layers_) watch_view(inotify, *layer, *parts_.view, result);
  return {};
}

Result<size_t> LayerOperations::drop(const Strings& paths) {
  size_t dropped = 0;
  const Review found = TRY(review(ReviewDepth::kFull));
  TRY(check_named(found, paths));
  const Strings whole = with_groups(found, paths);
  PathSet restored;
  for (const Change& change : found.changes) {
    if (is_selected(whole, change.name) && change.base.exists()) restored.insert(change.name);
  }
  std::vector<const Change*> chosen;
  for (const Change& change : found.changes) {
    const bool is_named = is_selected(whole, change.name);
    if (!is_named && change.own.exists() && !change.own.is_directory() &&
        has_within(restored, change.name)) {
      return fail(concat("the sandbox has replaced the directory ", change.name,
                         " with a file or a link, which is in the way"),
                  "to lose that too, add it to the paths: " + shell_word(change.name));
    }
    if (!is_named) continue;
    if (!same_version(change.base, change.own)) chosen.push_back(&change);
    if (!change.implied) ++dropped;
  }
  const auto put_back = [&](const Change& change, bool removes) -> Result<> {
    Baseline& baseline = change.layer->baseline();
    const std::string& path = change.path_in_sandbox();
    const bool is_kept =
        change.base.has_content() || !(change.base.is_file() || change.base.is_link());
    const Version wanted = is_kept ? change.base : baseline.snapshot()->at(path);
    if (wanted.exists() == removes) return {};
    TRY(TRY(ViewWriter::open(*change.layer, parts_.view)).put(path, wanted));
    baseline.discarded.insert(path);
    baseline.written_blind.erase(path);
    return baseline.set(path, wanted);
  };
  for (const Change* change : std::views::reverse(chosen)) TRY(put_back(*change, true));
  for (const Change* change : chosen) TRY(put_back(*change, false));
  for (const auto& layer : layers_) TRY(layer->baseline().save());
  return dropped;
}

// After their branch has landed, those that are left were never committed.
void LayerOperations::note_files_on_other_branch(ApplyReport& report) {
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
                                    " and apply again, or: redoubt apply ", parts_.spec.sandbox,
                                    " --branch BRANCH"));
  }
}

Result<ApplyReport> LayerOperations::apply(ApplyRequest request) {
  const History history(parts_.state);
  const Fd turn = TRY(history.lock_project(project()));
  const bool is_live = !request.live_run.empty();
  ApplyReport report;
  bool is_apart = false;
  {
    const Review reviewed = TRY(review(is_live ? ReviewDepth::kLive : ReviewDepth::kFull));
    TRY(decline_exceptions(reviewed, request));
    TRY(check_named(reviewed, request.paths));
    const ApplyRecord record{.project = project(),
                             .project_identity = identity_of(project()),
                             .sandbox_id = parts_.spec.sandbox_id,
                             .sandbox = parts_.spec.sandbox,
                             .live_run = request.live_run};
    report =
        TRY(apply_review(reviewed, request, {layers_, parts_.git, history, record, announcer()}));
    is_apart = std::ranges::count(reviewed.repositories, Repository::Route::kOtherBranch,
                                  &Repository::route) > 0;
  }
  if (is_apart && !is_live && request.paths.empty() && request.branch.empty())
    note_files_on_other_branch(report);
  return report;
}

Result<ApplyReport> LayerOperations::undo(const ApplyRecord& record) {
  const History history(parts_.state);
  const Fd turn = TRY(history.lock_project(project()));
  if (!parts_.spec.roots[0].store.empty()) TRY(open_layers());
  return undo_apply({history, record, project(), layers_, parts_.git, announcer()});
}

}  // namespace redoubt::workspace
