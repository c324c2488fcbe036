#include "workspace/worker/git/commit_check.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"
#include "workspace/worker/git/trees.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxShownBlobSize = 4 * kMiB;
constexpr size_t kMaxShownBytes = 64 * kMiB;

class UpdateInspector {
 public:
  UpdateInspector(Repository& repository, const NeedsTrust& needs_trust)
      : repository_(repository),
        clean_(*repository.objects),
        needs_trust_(needs_trust),
        host_commit_(repository.theirs.commit()) {}

  Result<> inspect(RefUpdate& update) const {
    const std::string commit =
        TRY(clean_.ask({"rev-parse", "--verify", update.result + "^{commit}"}));
    // The commits before the sandbox's base were the user's own, or have been applied.
    std::string new_commits;
    for (const std::string& id : update.commit_ids) new_commits += id + "\n";
    if (update.commit_ids.empty() || update.result != update.ours) {
      new_commits += TRY(
          clean_.run({"rev-list", "--stdin"}, concat(commit, "\n", repository_.host_boundary())));
    }
    Versions versions =
        versions_in(TRY(diff_tree(clean_, {"--stdin", "--root", "-c"}, new_commits)));
    for (const HeldVersion& version : versions) {
      if (version.mode == "160000") update.gitlinks[version.path].insert(version.object);
    }
    // That misses what a merge takes from one parent, and all in commits that the host has already.
    const bool moves_branch = !update.theirs.empty() && update.ref.starts_with("refs/heads/");
    versions.merge(TRY(moves_branch && update.conflict.empty()
                           ? versions_between(update.theirs, commit)
                           : changed_since_fork(commit)));
    update.held_paths = TRY(hold(versions));
    return {};
  }

  // The index follows a switch, and what is in the index counts as tracked, and so is not hidden.
  Result<> inspect_switch() const {
    repository_.head_held_paths =
        TRY(hold(TRY(versions_between(host_commit_, repository_.ours.commit()))));
    return {};
  }

 private:
  using Versions = std::set<HeldVersion>;

  Versions versions_in(const std::vector<TreeChange>& changes) const {
    Versions versions;
    for (const TreeChange& change : changes) {
      versions.insert(
          {join_path(repository_.work_tree, change.path), change.after.mode, change.after.object});
    }
    return versions;
  }

  Result<Versions> versions_between(const std::string& from, const std::string& to) const {
    return versions_in(TRY(changed_between(clean_, from, to)));
  }

  // What a commit has changed since it left the host's HEAD, where HEAD does not have the same.
  Result<Versions> changed_since_fork(const std::string& commit) const {
    Versions unlike_host = TRY(versions_between(host_commit_, commit));
    if (host_commit_.empty() || unlike_host.empty()) return unlike_host;
    // It fails where they have no history in common.
    Strings forks =
        split(clean_.run({"merge-base", "--all", host_commit_, commit}).value_or(""), '\n');
    if (forks == Strings{host_commit_}) return unlike_host;
    if (forks.empty()) forks.emplace_back();
    Versions changed;
    for (const std::string& fork : forks) changed.merge(TRY(versions_between(fork, commit)));
    std::erase_if(changed, [&](const HeldVersion& one) { return !unlike_host.contains(one); });
    return changed;
  }

  // Keeps those that need trust for the review to show, and gives their paths.
  Result<Strings> hold(const Versions& versions) const {
    PathSet paths;
    for (const HeldVersion& version : versions) {
      const std::string target =
          version.is_link() ? TRY(clean_.run({"cat-file", "blob", version.object})) : "";
      if (!needs_trust_(version.path, version.is_link() ? &target : nullptr)) continue;
      paths.insert(version.path);
      repository_.held_versions.insert(version);
    }
    return Strings(paths.begin(), paths.end());
  }

  Repository& repository_;
  const Quarantine& clean_;
  const NeedsTrust& needs_trust_;
  std::string host_commit_;
};

Result<> read_held_blobs(Repository& repository) {
  const Quarantine& clean = *repository.objects;
  PathSet objects;
  for (const HeldVersion& version : repository.held_versions) {
    if (version.is_blob()) objects.insert(version.object);
  }
  if (objects.empty()) return {};
  const std::string sizes = TRY(clean.run({"cat-file", "--batch-check=%(objectname) %(objectsize)"},
                                          join({objects.begin(), objects.end()}, "\n")));
  Strings wanted;
  size_t room = kMaxShownBytes;
  for (const std::string& line : split(sizes, '\n')) {
    const Halves entry = cut(line, ' ');
    const size_t size = parse_unsigned(entry.after).value_or(SIZE_MAX);
    if (size > std::min(room, kMaxShownBlobSize)) continue;
    room -= size;
    wanted.emplace_back(entry.before);
  }
  Strings contents = TRY(clean.read_objects(wanted));
  for (size_t i = 0; i < wanted.size(); ++i)
    repository.held_blobs.emplace(wanted[i], std::move(contents[i]));
  return {};
}

// The user had an uncommitted edit, which the sandbox committed, and has since dropped it.
bool was_taken_back(const Layer& project, const std::string& path, const TreeChange& in_commits,
                    const Change* change) {
  const Version host = change != nullptr ? change->host : DiskTree(project.host()).at(path);
  const Version base = change != nullptr ? change->base : project.baseline().at(path);
  return !host.is_directory() && !base.is_directory() &&
         (!same_version(host, base) || project.baseline().synced_over_commits.contains(path)) &&
         is_checkout_of(host, in_commits.before) &&
         (change == nullptr || change->conflict.empty()) &&
         !is_checkout_of(change != nullptr ? change->result : host, in_commits.after);
}

}  // namespace

Result<> find_held_paths(Repository& repository, const NeedsTrust& needs_trust) {
  if (repository.objects == nullptr) return {};
  const UpdateInspector inspector(repository, needs_trust);
  for (RefUpdate& update : repository.updates) {
    if (update.kind != RefUpdate::Kind::kKeep) TRY(inspector.inspect(update));
  }
  if (repository.route == Repository::Route::kSwitch) TRY(inspector.inspect_switch());
  return read_held_blobs(repository);
}

Result<> find_held_paths(Repository& repository, RefUpdate& update, const NeedsTrust& needs_trust) {
  return UpdateInspector(repository, needs_trust).inspect(update);
}

Result<> check_commit_paths(Repository& repository, const Layer& project,
                            const std::vector<Change>& changes) {
  const auto own = std::ranges::find(repository.updates, repository.own_ref(), &RefUpdate::ref);
  const bool is_switch = repository.route == Repository::Route::kSwitch;
  if (!is_switch && (repository.route == Repository::Route::kOtherBranch ||
                     own == repository.updates.end() || !own->conflict.empty())) {
    return {};
  }
  const Quarantine& objects = *repository.objects;
  const std::string host_commit = repository.theirs.commit();
  PathSet moved_by_host;
  for (TreeChange& change : TRY(changed_between(objects, repository.base.commit(), host_commit)))
    moved_by_host.insert(std::move(change.path));
  std::map<std::string_view, const Change*> by_path;
  for (const Change& change : changes) {
    if (change.layer == &project) by_path.emplace(change.path, &change);
  }
  Strings unwanted;
  for (const TreeChange& in_commits : TRY(changed_between(
           objects, host_commit, is_switch ? repository.ours.commit() : own->result))) {
    const std::string path = join_path(repository.work_tree, in_commits.path);
    repository.commit_paths.insert(path);
    const Change* change = by_path.contains(path) ? by_path[path] : nullptr;
    if (project.is_hidden(path) || in_commits.after.is_submodule()) continue;
    if ((change == nullptr && project.baseline().discarded.contains(path) &&
         !is_checkout_of(project.at(path), in_commits.after)) ||
        (!moved_by_host.contains(in_commits.path) &&
         was_taken_back(project, path, in_commits, change))) {
      unwanted.push_back(path);
    }
  }
  if (unwanted.empty()) return {};
  (is_switch ? repository.head_conflict : own->conflict) =
      "its commits have changes that you have discarded, to " + command_line(unwanted);
  if (!is_switch) own->could_be_a_branch = true;
  return {};
}

}  // namespace redoubt::workspace
