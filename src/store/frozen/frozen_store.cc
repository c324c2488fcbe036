#include "store/frozen/frozen_store.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "confine/owner_access.h"
#include "store/stored_state.h"
#include "workspace/frozen_list.h"

namespace redoubt::store {
namespace {

using workspace::PathSet;

std::string last_fork_file(const SandboxTree& tree) {
  return concat(workspace::kFrozenListsName, "/", tree.name, workspace::kLastForkSuffix);
}

// `remembered_since_ns` passes over what a sandbox remembers of an earlier fork than that.
Result<PathSet> frozen_ids_in_use(const Directory& state, int64_t remembered_since_ns) {
  PathSet used;
  const Directory sandboxes = TRY(state.make_subdirectory("sandboxes"));
  for (const DirectoryEntry& entry : TRY(sandboxes.entries())) {
    if (entry.name.starts_with(StoredSandbox::kRemovedPrefix) ||
        !sandboxes.has(join_path(entry.name, workspace::kFrozenListsName)))
      continue;
    const auto sandbox = sandboxes.subdirectory(entry.name);
    if (!sandbox && sandbox.error().is_not_found()) continue;
    if (!sandbox) return Failure(sandbox.error());
    for (const SandboxTree& tree : kSandboxTrees) {
      // A damaged list ends the sweep, since any of the copies may have that sandbox's work.
      const Strings listed = TRY(workspace::frozen_ids(*sandbox, tree.name));
      used.insert(listed.begin(), listed.end());
      if (TRY(workspace::examine(*sandbox, last_fork_file(tree))).modified_ns < remembered_since_ns)
        continue;
      const Strings remembered = LastFork::load(*sandbox, tree).ids;
      used.insert(remembered.begin(), remembered.end());
    }
  }
  return used;
}

Result<> remove_frozen_copy(const Directory& copies, const std::string& id) {
  // Renamed first, so that a part of it can never pass for the whole. A full disk may refuse that.
  const std::string aside = id.starts_with('.') ? id : "." + id;
  return confine::remove_as_any_owner(copies, copies.move(id, copies, aside) ? aside : id);
}

// Gives how many have gone.
Result<size_t> remove_unused_copies(const Directory& state, int64_t remembered_since_ns) {
  const auto copies = state.subdirectory(workspace::kFrozenCopiesName);
  if (!copies || flock(copies->fd(), LOCK_EX | LOCK_NB) < 0) return 0;
  const PathSet used = TRY(frozen_ids_in_use(state, remembered_since_ns));
  size_t removed = 0;
  for (const DirectoryEntry& entry : TRY(copies->entries())) {
    if (used.contains(entry.name)) continue;
    TRY(remove_frozen_copy(*copies, entry.name));
    ++removed;
  }
  return removed;
}

}  // namespace

// Its fields end in NUL, and each path begins with a slash, since the top's is empty.
LastFork LastFork::load(const Directory& sandbox, const SandboxTree& tree) {
  const Strings fields = split(sandbox.read(last_fork_file(tree)).value_or(""), '\0');
  if (fields.size() < 2) return {};
  LastFork last{.stamp = fields[0], .ids = workspace::parse_frozen_ids(fields[1])};
  for (size_t i = 2; i < fields.size(); ++i) last.unshared.insert(fields[i].substr(1));
  return last;
}

Result<> LastFork::save(const Directory& sandbox, const SandboxTree& tree) const {
  std::string text = concat(stamp, '\0', join(ids, " "), '\0');
  for (const std::string& path : unshared) text += concat("/", path, '\0');
  TRY(sandbox.make_subdirectory(workspace::kFrozenListsName));
  return sandbox.replace(last_fork_file(tree), text);
}

Strings frozen_list_files() {
  Strings files;
  for (const SandboxTree& tree : kSandboxTrees) {
    files.push_back(join_path(workspace::kFrozenListsName, tree.name));
    files.push_back(last_fork_file(tree));
  }
  return files;
}

Result<> flush_copies_of(const Directory& sandbox) {
  const auto was_copied = [&](const SandboxTree& tree) {
    return sandbox.has(last_fork_file(tree));
  };
  if (std::ranges::none_of(kSandboxTrees, was_copied)) return {};
  return check(syncfs(sandbox.fd()), "cannot write to disk: ", sandbox.path());
}

Result<Directory> use_frozen_copies(const Directory& state) {
  Directory copies = TRY(state.make_subdirectory(workspace::kFrozenCopiesName));
  TRY(check(TEMP_FAILURE_RETRY(flock(copies.fd(), LOCK_SH)), "cannot lock ", copies.path()));
  return copies;
}

Result<> sweep_frozen_copies(const Directory& state) {
  TRY(remove_unused_copies(state, 0));
  return {};
}

Result<FrozenUsage> prune_frozen_copies(const Directory& state, int64_t grace_ms) {
  const int64_t since_ns = wall_clock_ns() - (grace_ms * 1'000'000);
  FrozenUsage usage{.removed = TRY(remove_unused_copies(state, since_ns))};
  if (const auto copies = state.subdirectory(workspace::kFrozenCopiesName)) {
    usage.kept = TRY(copies->entries()).size();
    // Only --root leaves directories of other owners, and only with a range of ids.
    const auto count = [&]() -> Result<uint64_t> { return bytes_in(*copies); };
    const auto access = confine::OwnerAccess::open(usage.kept > 0);
    usage.bytes_kept = TRY(access ? access->run(count) : count());
  }
  return usage;
}

}  // namespace redoubt::store
