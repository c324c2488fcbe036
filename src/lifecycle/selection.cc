#include "lifecycle/selection.h"

#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "control/control_socket.h"
#include "journal/traffic/spool_recovery.h"
#include "journal/writer.h"
#include "lifecycle/applies.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/questions.h"
#include "store/kept_home/kept_home.h"
#include "store/project.h"

namespace redoubt::lifecycle {
namespace {

Failure no_such_sandbox(const store::Host& host, const store::State& state,
                        const std::string& name) {
  if (name.empty() && host.environment.contains("REDOUBT_SANDBOX")) {
    return fail_input("this is the inside of a sandbox, from where none can be seen",
                      "leave it with exit, or use another terminal");
  }
  if (name.empty()) {
    return fail_input("no sandbox has been run from " + host.directory,
                      "name one (see redoubt list), or start one with redoubt run");
  }
  Strings names;
  for (const store::SandboxRecord& record : state.list().value_or(store::State::Listing()).records)
    names.push_back(record.name);
  const std::string near = nearest_word(name, names);
  std::string fix = near.empty() ? "see redoubt list" : concat("did you mean '", near, "'?");
  if (file_status(name)) fix = "to name a path, put -- before it";
  return fail_input(concat("there is no sandbox named '", name, "'"), fix);
}

// Without its record, only the snapshot beneath it says which project a sandbox is of.
bool may_be_here(const store::Host& host, const store::State& state, const std::string& id) {
  const auto target =
      state.directory().link_target(concat("sandboxes/", id, "/", workspace::kSnapshotLinkName));
  const std::string project =
      target ? workspace::Mirror::usage_of(state.directory(), parent_path(*target)).tree : "";
  return state.latest_id(host.directory) == id ||
         (!project.empty() && is_within(host.directory, project));
}

Result<> refuse_if_ambiguous(const store::Host& host, const store::State& state,
                             const std::vector<store::SandboxRecord>& records) {
  if (records.size() < 2) return {};
  Strings changed;
  for (const store::SandboxRecord& record : records) {
    if (examine_sandbox(host, state, record).has_changes) changed.push_back(record.name);
  }
  if (changed.size() < 2) return {};
  return fail("several sandboxes of this directory have changes: " + join(changed, ", "),
              "name one; redoubt list tells them apart");
}

}  // namespace

Result<> move_to_project(const store::State& state, store::StoredSandbox& sandbox,
                         const std::string& project) {
  TRY(sandbox.lock());
  store::SandboxRecord& record = sandbox.record();
  const auto moved = [&]() -> Result<> {
    if (TRY(is_running(sandbox)))
      return fail(concat("the sandbox ", record.name, " is running, and its project has moved"),
                  "end its command first, or: redoubt stop " + record.name);
    const std::string common = workspace::find_git_directories(project).common;
    if (!record.git_directory.empty() && (common.empty() || is_within(common, project)))
      return fail(project + " is not the linked work tree that the sandbox was made for",
                  "mend it with git worktree repair");
    TRY(sandbox.move_old_undo_log(state.directory()));
    const std::string old_place = std::exchange(record.project, project);
    if (!record.git_directory.empty()) record.git_directory = common;
    record.project_identity = workspace::identity_of(project);
    const auto follow = [&](std::string& path) {
      if (is_within(path, old_place)) path = join_path(project, relative_path(path, old_place));
    };
    follow(record.started_in);
    std::ranges::for_each(record.policy_files, follow);
    TRY(sandbox.save_durably());
    say(concat("the project of the sandbox ", record.name, " has moved from ", old_place, " to ",
               project));
    return state.note_latest(record);
  }();
  sandbox.unlock();
  return moved;
}

Result<> follow_moved_project(const store::Host& host, const store::State& state,
                              store::StoredSandbox& sandbox) {
  const store::SandboxRecord& record = sandbox.record();
  if (record.project_identity.empty() ||
      workspace::identity_of(record.project) == record.project_identity)
    return {};
  for (std::string at = host.directory; at != "/"; at = parent_path(at)) {
    if (workspace::identity_of(at) == record.project_identity)
      return move_to_project(state, sandbox, TRY(store::choose_project(host, at)));
  }
  return {};
}

Result<store::State::Listing> sandboxes_here(const store::Host& host, const store::State& state) {
  const store::State::Listing all = TRY(state.list());
  store::State::Listing here;
  for (store::SandboxRecord record : all.records) {
    if (!record.project_identity.empty() &&
        workspace::identity_of(record.project) != record.project_identity) {
      auto sandbox = store::StoredSandbox::open(state.directory(), record.id);
      if (sandbox && follow_moved_project(host, state, *sandbox)) record = sandbox->record();
    }
    if (record.belongs_to(host.directory)) here.records.push_back(std::move(record));
  }
  for (size_t i = 0; i < all.unreadable.size(); ++i) {
    if (may_be_here(host, state, all.unreadable_ids[i]))
      here.unreadable.push_back(all.unreadable[i]);
  }
  return here;
}

Result<bool> discard_damaged(const store::State& state, const std::string& name) {
  const store::State::Listing listing = TRY(state.list());
  const std::string id = state.id_of(name);
  if (!contains(listing.unreadable_ids, id)) return false;
  const Directory sandboxes = TRY(state.directory().subdirectory("sandboxes"));
  if (TRY(control::connect_to_control(TRY(sandboxes.subdirectory(id)))))
    return fail(concat("the sandbox ", name, " is running"), "end its command first");
  store::abandon_kept_home(state.directory(), TRY(sandboxes.subdirectory(id)), name);
  TRY(store::StoredSandbox::remove(sandboxes, id));
  return true;
}

Result<std::optional<std::string>> select_sandbox(const store::Host& host,
                                                  const store::State& state,
                                                  const std::string& name, Purpose purpose) {
  if (!name.empty()) {
    auto kept = TRY(state.find(name));
    if (kept) TRY(follow_moved_project(host, state, *kept));
    if (kept) return kept->record().id;
    if (state.id_of(name).empty()) return no_such_sandbox(host, state, name);
    return std::nullopt;
  }
  store::State::Listing listing = TRY(sandboxes_here(host, state));
  std::vector<store::SandboxRecord>& records = listing.records;
  std::erase_if(records, [&](const store::SandboxRecord& record) {
    return record.finished && purpose != Purpose::kUndo;
  });
  for (const Error& error : listing.unreadable) {
    if (records.empty()) return Failure(error);
    say(error);
  }
  if (records.empty() && state.latest_id(host.directory).empty())
    return no_such_sandbox(host, state, name);
  if (purpose == Purpose::kUndo) return last_applied_sandbox(host, state);
  if (purpose == Purpose::kChange) TRY(refuse_if_ambiguous(host, state, records));
  return records.empty() ? std::nullopt : std::optional(records[0].id);
}

Result<std::string> select_journal(const store::Host& host, const store::State& state,
                                   const std::string& name) {
  std::string id = name.empty() ? state.latest_id(host.directory) : state.id_of(name);
  if (id.empty()) return no_such_sandbox(host, state, name);
  if (!state.directory().has(journal::journal_path(id))) {
    return fail(state.directory().path_of(journal::journal_path(id)) + " is missing");
  }
  journal::collect_spool(state.directory(), id);
  return id;
}

Result<Strings> review_names(const store::SandboxRecord& record, const std::string& base,
                             const Strings& typed) {
  Strings names;
  for (const std::string& word : typed) {
    const std::string path = absolute_path(base, word);
    if (word.empty()) return fail_input("a path is empty", "name a file, or . for all");
    if (is_within(path, record.project)) {
      names.push_back(relative_path(path, record.project));
    } else if (!record.git_directory.empty() && is_within(path, record.git_directory)) {
      names.push_back(path);
    } else {
      return fail_input(concat(word, " is outside the project"),
                        "name a path in " + record.project);
    }
  }
  return names;
}

SandboxStatus examine_sandbox(const store::Host& host, const store::State& state,
                              const store::SandboxRecord& record) {
  SandboxStatus status{.record = record};
  const auto examined = [&]() -> Result<> {
    const auto sandbox = TRY(LockedSandbox::lock(host, state, record.id));
    status.is_running = sandbox->is_running();
    if (status.is_running) status.questions = count_questions(state, record.id);
    const workspace::ChangeSummary summary = TRY(sandbox->summarise());
    status.has_changes = summary.has_changes;
    status.files_changed = summary.files;
    status.commits = summary.commits;
    return {};
  }();
  if (!examined) {
    status.has_changes = true;
    status.problem = examined.error().message;
  }
  return status;
}

Result<Pruned> prune_sandboxes(const store::Host& host, const store::State& state,
                               bool everything) {
  Pruned pruned{.removed = TRY(state.remove_remains())};
  store::State::Listing listing = TRY(state.list());
  pruned.failures = std::move(listing.unreadable);
  for (const store::SandboxRecord& record : listing.records) {
    const auto removed = [&]() -> Result<bool> {
      const auto sandbox = TRY(LockedSandbox::lock(host, state, record.id));
      if (sandbox->is_running()) return false;
      if (!everything && !sandbox->record().finished &&
          (record.is_named() || TRY(sandbox->summarise()).has_changes)) {
        return false;
      }
      TRY(sandbox->discard());
      return true;
    }();
    if (!removed) pruned.failures.push_back(located(removed, record.name).error());
    ++(removed.value_or(false) ? pruned.removed : pruned.kept);
  }
  return pruned;
}

}  // namespace redoubt::lifecycle
