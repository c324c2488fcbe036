#include "workspace/workspace.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

Workspace::Prepared describe(const WorkspaceSpec& spec, const SnapshotSet& taken) {
  Workspace::Prepared prepared{.snapshots = taken.snapshots()};
  for (size_t i = 0; i < prepared.snapshots.size(); ++i) {
    const JsonValue& facts = prepared.snapshots[i]->facts();
    for (const std::string& path : facts["hidden"].texts())
      prepared.hidden.push_back(i == 0 ? path : join_path(spec.roots[i].host, path));
    std::ranges::move(facts["tracked"].texts(), std::back_inserter(prepared.tracked));
  }
  return prepared;
}

std::string files_json(const Announcement& announcement) {
  Strings files;
  for (const Announcement::File& file : announcement.files) {
    JsonObject json;
    json.text("path", file.path);
    if (!file.change.empty()) json.text("change", file.change);
    if (!file.sha256.empty()) json.text("sha256", file.sha256);
    files.push_back(json.str());
  }
  return json_array(files);
}

JsonObject apply_fields(const Announcement& announcement, const ApplyRequest& request) {
  Strings refs;
  for (const auto& [ref, object] : announcement.refs)
    refs.push_back(JsonObject().text("ref", ref).text("object", object).str());
  JsonObject fields;
  fields.text("digest", announcement.digest).raw("files", files_json(announcement));
  fields.raw("refs", json_array(refs));
  if (!request.live_run.empty()) fields.flag("live", true);
  return fields.texts("trusted", request.trusted);
}

}  // namespace

Result<Workspace::Prepared> Workspace::prepare(bool as_copy, const CopyProgress& progress) const {
  if (is_prepared() && as_copy == is_copy()) {
    if (auto resumed = TRY(resume(progress))) return std::move(*resumed);
  }
  const SnapshotSet taken = TRY(SnapshotSet::take(spec_, state_, git_, {}, progress));
  TRY(taken.start_layers(spec_, as_copy));
  taken.remove_unused(spec_);
  return describe(spec_, taken);
}

Result<std::optional<Workspace::Prepared>> Workspace::resume(const CopyProgress& progress) const {
  WorkerBroker::Parts with_progress = parts();
  with_progress.progress = progress;
  WorkerBroker broker(std::move(with_progress));
  const std::optional<SyncReport> synced = TRY(broker.run(protocol::Resume{}));
  if (!synced || !broker.snapshots()) return std::nullopt;
  Prepared prepared = describe(spec_, *broker.snapshots());
  prepared.sync_paused = synced->paused;
  // A sync leaves each layer over the snapshot that it started with.
  for (size_t i = 0; const WorkspaceRoot& root : spec_.roots) {
    const std::string link = TRY(read_link(-1, join_path(root.store, kSnapshotLinkName)));
    prepared.snapshots[i++] = TRY(open_snapshot(state_, mirror_of(root), base_name(link)));
  }
  return prepared;
}

Result<ChangeSummary> Workspace::summarise() const {
  if (!is_prepared()) return ChangeSummary();
  return WorkerBroker(parts()).run(protocol::Summarise{});
}

Result<ChangeSummary> Workspace::diff(const DiffRequest& request, const WorkElsewhere& elsewhere,
                                      const TextSink& sink) const {
  WorkerBroker::Parts with_sink = parts();
  with_sink.output = sink;
  return WorkerBroker(std::move(with_sink))
      .run(protocol::Diff{request, elsewhere.lines, elsewhere.counts_as_change});
}

Result<ReviewOutline> Workspace::outline(const WorkElsewhere& elsewhere) const {
  return WorkerBroker(parts()).run(protocol::Outline{elsewhere.lines, elsewhere.counts_as_change});
}

Result<Conflicts> Workspace::conflicts(const Strings& paths) const {
  return WorkerBroker(parts()).run(protocol::FindConflicts{paths});
}

Result<ApplyReport> Workspace::apply(const ApplyRequest& request, const Journal& journal) const {
  WorkerBroker::Parts applying = parts();
  applying.may_sign = request.signs;
  applying.announce = [&](const Announcement& what) {
    return journal(apply_fields(what, request));
  };
  return WorkerBroker(std::move(applying)).run(protocol::Apply{request});
}

Result<ApplyReport> Workspace::undo(const std::string& apply_id, const Journal& journal) const {
  WorkerBroker::Parts undoing = parts();
  undoing.announce = [&](const Announcement& what) {
    return journal(JsonObject().text("apply", apply_id).raw("files", files_json(what)));
  };
  return WorkerBroker(std::move(undoing)).run(protocol::Undo{apply_id});
}

Result<SyncReport> Workspace::sync() const {
  WorkerBroker broker(parts());
  TRY(broker.enter_sandbox());
  return broker.run(protocol::Sync{});
}

Result<size_t> Workspace::drop(const Strings& paths) const {
  WorkerBroker broker(parts());
  TRY(broker.enter_sandbox());
  const size_t dropped = TRY(broker.run(protocol::Drop{paths}));
  TRY(broker.run(protocol::Sync{}));
  return dropped;
}

Result<FollowReport> Workspace::follow(int inotify, bool syncs, bool is_live) const {
  WorkerBroker::Parts watching = parts();
  watching.inotify = inotify;
  WorkerBroker broker(std::move(watching));
  // The sandbox is frozen only once it is known that there is something to do.
  FollowReport first = syncs ? TRY(broker.run(protocol::Follow{.syncs = true})) : FollowReport();
  if (first.is_unsettled || (!first.has_news && !is_live)) return first;
  TRY(broker.enter_sandbox());
  FollowReport second = TRY(broker.run(protocol::Follow{first.has_news, is_live}));
  second.watches.has_new = second.watches.has_new || first.watches.has_new;
  second.watches.is_incomplete = second.watches.is_incomplete || first.watches.is_incomplete;
  return second;
}

Result<ApplyReport> undo_without_sandbox(const Directory& state, const Environment& environment,
                                         const std::string& project, const std::string& apply_id,
                                         const Journal& journal) {
  WorkspaceSpec spec{.roots = {{.host = project}}};
  const std::string common = find_git_directories(project).common;
  if (!common.empty() && !is_within(common, project)) spec.roots.push_back({.host = common});
  return Workspace(std::move(spec), state, environment, nullptr).undo(apply_id, journal);
}

Result<ChangeSummary> diff_directory(WorkspaceSpec spec, const Directory& state,
                                     const Environment& environment,
                                     const protocol::DiffDirectory& job, const TextSink& sink) {
  spec.roots.clear();
  spec.guarded_files.clear();
  const HostGit git(environment, "");
  const Directory store = TRY(Directory::open(job.store));
  TRY(store.make_subdirectory(kScratchSpaceName));
  auto summary = WorkerBroker({.spec = spec, .state = state, .git = git, .output = sink}).run(job);
  ignore_failure(store.remove(kScratchSpaceName));
  return summary;
}

Result<std::vector<ApplySummary>> summarise_applies(const Directory& state,
                                                    const std::vector<ApplyRecord>& records) {
  if (records.empty()) return std::vector<ApplySummary>();
  protocol::SummariseApplies job;
  for (const ApplyRecord& record : records) job.ids.push_back(record.id);
  const WorkspaceSpec none;
  const HostGit git({}, "");
  auto summaries = TRY(WorkerBroker({none, state, git}).run(job));
  summaries.resize(records.size());
  return summaries;
}

}  // namespace redoubt::workspace
