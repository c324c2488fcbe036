#include "client/changes.h"

#include "lifecycle/directory_diff.h"
#include "lifecycle/locked_sandbox.h"
#include "store/project.h"

namespace redoubt::client {

using lifecycle::LockedSandbox;

Result<std::optional<Changes>> Changes::select(const store::Host& host, const store::State& state,
                                               const std::string& name, Purpose purpose) {
  const auto id = TRY(lifecycle::select_sandbox(host, state, name, purpose));
  if (!id) return std::nullopt;
  return Changes(host, state, TRY(store::StoredSandbox::open(state.directory(), *id)).record());
}

Result<> Changes::diff_of_nothing(const store::State& state, const workspace::DiffRequest& request,
                                  const workspace::TextSink& sink) {
  TRY(workspace::Workspace({}, state.directory(), {}, nullptr).diff(request, {}, sink));
  return {};
}

Result<Strings> Changes::names(const std::string& base, const Strings& paths) const {
  return lifecycle::review_names(record_, base, paths);
}

Result<> Changes::aim(workspace::DiffRequest& request, const std::string& base,
                      const Strings& paths) const {
  return lifecycle::aim_diff(record_, base, paths, request);
}

Result<workspace::ChangeSummary> Changes::diff(const workspace::DiffRequest& request,
                                               const workspace::TextSink& sink) const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->diff(request, sink);
}

Result<workspace::ReviewOutline> Changes::outline() const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->outline();
}

Result<workspace::Conflicts> Changes::conflicts(const Strings& paths) const {
  const auto sandbox = TRY(LockedSandbox::lock(host_, state_, record_.id));
  return TRY(sandbox->workspace())->conflicts(paths);
}

Result<Strings> Changes::waiting_memory() const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id, LockedSandbox::Freeze::kWhenNeeded))
      ->waiting_memory();
}

Result<workspace::ApplyReport> Changes::apply(const workspace::ApplyRequest& request) const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->apply(request);
}

Result<workspace::ApplyReport> Changes::undo() const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->undo();
}

Result<workspace::SyncReport> Changes::sync() const {
  const auto sandbox = TRY(LockedSandbox::lock(host_, state_, record_.id));
  return TRY(sandbox->workspace())->sync();
}

Result<size_t> Changes::drop(const Strings& paths) const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->drop(paths);
}

Result<> Changes::discard() const {
  return TRY(LockedSandbox::lock(host_, state_, record_.id))->discard();
}

Result<> Changes::move_project(const std::string& directory) const {
  store::StoredSandbox sandbox = TRY(store::StoredSandbox::open(state_.directory(), record_.id));
  const std::string project = TRY(store::choose_project(host_, directory));
  if (sandbox.record().project.empty() || sandbox.record().project == project) return {};
  return lifecycle::move_to_project(state_, sandbox, project);
}

}  // namespace redoubt::client
