#include "store/stored_sandbox.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/unicode.h"
#include "confine/owner_access.h"
#include "store/frozen/frozen_store.h"
#include "workspace/frozen_list.h"
#include "workspace/history.h"

namespace redoubt::store {
namespace {

constexpr const char* kGitStoreName = "git";

bool has_files(const Directory& directory) {
  const workspace::DiskTree tree(directory);
  return std::ranges::any_of(std::array{workspace::kUpperName, StoredSandbox::kScratchName,
                                        StoredSandbox::kHomeName, workspace::kFrozenListsName},
                             [&](const char* name) { return !tree.names_in(name).empty(); });
}

// Fails with ENOENT where the sandbox is being made or removed, or has nothing to lose.
Result<SandboxRecord> read_record(const Directory& directory) {
  const char* name = StoredSandbox::kRecordName;
  const auto text = directory.read(name);
  auto record =
      text ? SandboxRecord::from_json(*text, directory.path_of(name)) : Failure(text.error());
  if (record && record->id == base_name(directory.path())) return record;
  if (!record && !record.error().fix.empty()) return record;
  const bool is_blank = text ? text->empty() : text.error().is_not_found();
  if (is_blank && (!is_directory(directory.path()) ||
                   directory.has(StoredSandbox::kUnfinishedName) || !has_files(directory)))
    return fail_with_errno(ENOENT, "cannot open " + directory.path_of(name));
  const std::string path = directory.path_of(name);
  return fail(
      concat(path, text ? " is damaged" : " cannot be read"),
      directory.has(StoredSandbox::kSpareRecordName)
          ? concat("cp ", shell_word(directory.path_of(StoredSandbox::kSpareRecordName)), " ",
                   shell_word(path))
          : concat("the sandbox's changed files are in ", directory.path_of(workspace::kUpperName),
                   "; copy what you need, then: redoubt discard ", base_name(directory.path())));
}

}  // namespace

Result<StoredSandbox> StoredSandbox::open(const Directory& state, const std::string& id) {
  Directory directory = TRY(state.subdirectory("sandboxes/" + id));
  SandboxRecord record = TRY(read_record(directory));
  return StoredSandbox(std::move(directory), std::move(record));
}

Result<> StoredSandbox::save() const {
  return directory_.replace(kRecordName, record_.to_json());
}

Result<> StoredSandbox::save_durably() const {
  TRY(directory_.replace_durably(kRecordName, record_.to_json()));
  return directory_.replace(kSpareRecordName, record_.to_json());
}

Result<> StoredSandbox::lock() {
  TRY(check(TEMP_FAILURE_RETRY(flock(directory_.fd(), LOCK_EX)), "cannot lock ",
            directory_.path()));
  auto record = read_record(directory_);
  if (!record && record.error().is_not_found()) {
    record.error().message = concat("the sandbox ", record_.name, " has just been discarded");
  }
  record_ = TRY(std::move(record));
  return {};
}

bool StoredSandbox::try_lock() {
  return flock(directory_.fd(), LOCK_EX | LOCK_NB) == 0 && lock();
}

void StoredSandbox::unlock() const {
  flock(directory_.fd(), LOCK_UN);
}

workspace::WorkspaceSpec StoredSandbox::workspace_spec() const {
  workspace::WorkspaceSpec spec{.sandbox_id = record_.id,
                                .sandbox = record_.name,
                                .policy_files = record_.policy_files,
                                .hiding = {.hide = record_.hide, .show = record_.show}};
  spec.has_any_owner = record_.is_root;
  spec.all_stores = [state = parent_path(parent_path(directory_.path()))] {
    return Directory::open(state).and_then(all_stores);
  };
  if (record_.project.empty()) return spec;
  spec.guarded_files = frozen_list_files();
  spec.guarded_files.insert(spec.guarded_files.end(), {kRecordName, kSpareRecordName});
  spec.roots.push_back({record_.project, directory_.path()});
  if (!record_.git_directory.empty()) {
    spec.roots.push_back({record_.git_directory, directory_.path_of(kGitStoreName)});
  }
  return spec;
}

Result<Strings> StoredSandbox::all_stores(const Directory& state) {
  Strings stores;
  const Directory sandboxes = TRY(state.make_subdirectory("sandboxes"));
  for (const DirectoryEntry& entry : TRY(sandboxes.entries())) {
    stores.push_back(sandboxes.path_of(entry.name));
    stores.push_back(join_path(stores.back(), kGitStoreName));
  }
  return stores;
}

bool StoredSandbox::has_old_undo_log() const {
  return directory_.has("undo") || directory_.has("undo-previous");
}

Result<> StoredSandbox::move_old_undo_log(const Directory& state) const {
  if (!has_old_undo_log()) return {};
  return workspace::History(state).take_in_old_log(
      directory_, {.project = record_.project,
                   .project_identity = workspace::identity_of(record_.project),
                   .sandbox_id = record_.id,
                   .sandbox = record_.name});
}

Result<> StoredSandbox::remove() const {
  return remove(TRY(Directory::open(parent_path(directory_.path()))), base_name(directory_.path()));
}

// It gets a name that says so first: a missing record alone may be a power cut's doing.
Result<> StoredSandbox::remove(const Directory& sandboxes, const std::string& id) {
  // Removal is how a full disk gets room, so no failure here may prevent it.
  ignore_failure(sandboxes.subdirectory(id).and_then(flush_copies_of));
  const std::string name = concat(kRemovedPrefix, id);
  // A full disk may have no room for the new name.
  const std::string& place = sandboxes.move(id, sandboxes, name) ? name : id;
  const bool had_frozen = sandboxes.has(join_path(place, workspace::kFrozenListsName));
  TRY(sandboxes.remove(join_path(place, kRecordName)));
  TRY(confine::remove_as_any_owner(sandboxes, place));
  // Pruning tries again, and says what is wrong.
  if (had_frozen)
    ignore_failure(Directory::open(parent_path(sandboxes.path())).and_then(sweep_frozen_copies));
  return {};
}

}  // namespace redoubt::store
