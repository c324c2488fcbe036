#include "lifecycle/applies.h"

#include <algorithm>

#include "base/path.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/selection.h"
#include "store/project.h"

namespace redoubt::lifecycle {
namespace {

// Where the project of an apply is now, if it has been moved to the working directory.
std::string project_now(const store::Host& host, const workspace::ApplyRecord& record) {
  const std::string here = store::enclosing_project(host);
  return !record.project_identity.empty() && workspace::identity_of(here) == record.project_identity
             ? here
             : record.project;
}

}  // namespace

Result<workspace::History::Listing> applies_here(const store::Host& host,
                                                 const store::State& state) {
  workspace::PathSet sandboxes;
  for (const store::SandboxRecord& record : TRY(sandboxes_here(host, state)).records) {
    sandboxes.insert(record.id);
    auto sandbox = store::StoredSandbox::open(state.directory(), record.id);
    if (sandbox && sandbox->has_old_undo_log() && sandbox->lock())
      TRY(sandbox->move_old_undo_log(state.directory()));
  }
  workspace::History::Listing listing = workspace::History(state.directory()).list();
  const std::string here = store::enclosing_project(host);
  const std::string identity = workspace::identity_of(here);
  std::erase_if(listing.records, [&](const workspace::ApplyRecord& record) {
    // A repository within the project is a project of its own, and so is a new one at the same
    // path.
    const bool is_same = record.project_identity.empty() ||
                         record.project_identity == workspace::identity_of(record.project);
    return !sandboxes.contains(record.sandbox_id) &&
           (identity.empty() || record.project_identity != identity) &&
           !(is_same && is_within(host.directory, record.project));
  });
  return listing;
}

std::vector<workspace::ApplyRecord> applies_of(const store::State& state,
                                               const std::string& sandbox_id) {
  std::vector<workspace::ApplyRecord> records =
      workspace::History(state.directory()).list().records;
  std::erase_if(records, [&](const auto& one) { return one.sandbox_id != sandbox_id; });
  return records;
}

Result<workspace::ApplyRecord> select_apply(const store::Host& host, const store::State& state,
                                            const std::string& id) {
  const workspace::History::Listing listing = TRY(applies_here(host, state));
  if (!id.empty()) {
    auto found = parse_unsigned(id, 16) ? workspace::History(state.directory()).find(id)
                                        : fail_with_errno(ENOENT, id);
    if (found || !found.error().is_not_found()) return found;
    return fail_input(concat("there is no apply '", id, "'"), "see redoubt undo --list");
  }
  const auto next = std::ranges::find_if(listing.records, [](const workspace::ApplyRecord& record) {
    return record.status < workspace::ApplyRecord::Status::kPartlyUndone;
  });
  if (next != listing.records.end()) return *next;
  if (!listing.unreadable.empty()) return Failure(listing.unreadable[0]);
  return fail("there is no apply to take back in this project",
              listing.records.empty() ? "" : "see redoubt undo --list");
}

Result<std::optional<std::string>> last_applied_sandbox(const store::Host& host,
                                                        const store::State& state) {
  const workspace::History::Listing listing = TRY(applies_here(host, state));
  for (const workspace::ApplyRecord& record : listing.records) {
    const auto sandbox = store::StoredSandbox::open(state.directory(), record.sandbox_id);
    if (!sandbox || workspace::History::last_of(sandbox->directory()) != record.id ||
        record.status == workspace::ApplyRecord::Status::kUndone)
      continue;
    // A spent sandbox counts only while its apply is the project's latest.
    if (!sandbox->record().finished || record.id == listing.records[0].id) return record.sandbox_id;
  }
  if (!listing.unreadable.empty()) return Failure(listing.unreadable[0]);
  return std::nullopt;
}

Result<Undone> undo_in_project(const store::Host& host, const store::State& state,
                               const workspace::ApplyRecord& record) {
  const auto locked = LockedSandbox::lock(host, state, record.sandbox_id);
  // The files can go back without a sandbox that has been removed or damaged.
  if (locked && (*locked)->summarise())
    return Undone{TRY((*locked)->undo(record.id)), (*locked)->record()};
  return Undone{TRY(workspace::undo_without_sandbox(
      state.directory(), host.environment, project_now(host, record), record.id,
      journal_announcer(state, record.sandbox_id, "workspace.undo")))};
}

}  // namespace redoubt::lifecycle
