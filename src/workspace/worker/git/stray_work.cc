#include "workspace/worker/git/stray_work.h"

#include <algorithm>

#include "base/path.h"
#include "base/units.h"
#include "workspace/survey.h"
#include "workspace/worker/git/fast_import.h"
#include "workspace/worker/git/trees.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kStashPrefix = "stash-";
constexpr uint64_t kMaxWorkTreeBytes = uint64_t{4} << 30;

// The baseline notes each that has been kept, under its name.
void add_stray(const Repository& repository, std::string_view prefix, const std::string& commit,
               std::string what, std::vector<RefUpdate>& strays) {
  const std::string name = concat(prefix, commit.substr(0, 10));
  if (repository.base.refs.contains(name) || std::ranges::count(strays, name, &RefUpdate::ref) > 0)
    return;
  strays.push_back({.ref = name,
                    .ours = commit,
                    .result = commit,
                    .kind = RefUpdate::Kind::kKeep,
                    .what = std::move(what)});
}

// The log that the sandbox was given is the start of its own. A sync does not add to it.
std::vector<ReflogEntry> new_entries(const Repository& repository, const HostGit& git,
                                     const std::string& ref) {
  const Layer& layer = *repository.layer;
  std::set<std::pair<std::string, std::string>> old;
  for (ReflogEntry& entry : read_reflog(layer.lower(), repository, git, ref))
    old.emplace(std::move(entry.object), std::move(entry.message));
  std::vector<ReflogEntry> entries = read_reflog(layer, repository, git, ref);
  std::erase_if(entries,
                [&](const auto& entry) { return old.contains({entry.object, entry.message}); });
  return entries;
}

std::string head_of(const Repository& repository, const AddedWorkTree& added, const HostGit& git) {
  return read_refs(*repository.layer, {repository.layer, repository.common, added.own}, git)
      .value_or(RefState())
      .head;
}

// By the host's rules for the project's own work tree, a level at a time.
std::map<std::string, Version> files_not_ignored(const Layer& project, const std::string& top,
                                                 const HostGit& git) {
  std::map<std::string, Version> files;
  for (Strings level = {""}; !level.empty();) {
    std::map<std::string, Version> found;
    for (const std::string& directory : std::exchange(level, {})) {
      for (const std::string& name : project.names_in(join_path(top, directory))) {
        const std::string path = join_path(directory, name);
        const Version entry = project.at(join_path(top, path));
        if (!has_git_component(name) && path.size() < kMaxPathLength)
          found.emplace(entry.is_directory() ? path + "/" : path, entry);
      }
    }
    Strings asked;
    for (const auto& [path, entry] : found) asked.push_back(path);
    const PathSet ignored = git.ignored_among(project.host().path(), asked);
    for (const auto& [path, entry] : found) {
      if (ignored.contains(path)) continue;
      if (entry.is_directory()) level.push_back(path.substr(0, path.size() - 1));
      if (entry.is_file() || entry.is_link()) files.emplace(path, entry);
    }
  }
  return files;
}

Result<std::string> commit_work_tree(Repository& repository, const Layer& project,
                                     const HostGit& git, const std::string& top,
                                     const std::string& parent) {
  FileCommit commit{.parent = parent, .files = files_not_ignored(project, top, git)};
  const std::vector<TreeChange> all_tracked = TRY(changed_between(*repository.objects, "", parent));
  uint64_t bytes = 0;
  for (const auto& [path, file] : commit.files) bytes += std::min(file.entry.size, kMaxFileSize);
  for (const TreeChange& tracked : all_tracked) {
    if (!commit.files.contains(tracked.path))
      bytes += std::min(project.at(join_path(top, tracked.path)).entry.size, kMaxFileSize);
  }
  if (bytes > kMaxWorkTreeBytes)
    return fail("it has more than " + format_bytes(kMaxWorkTreeBytes) + " of files");
  for (const TreeChange& tracked : all_tracked) {
    const Version file = project.at(join_path(top, tracked.path));
    if (tracked.after.is_submodule() || is_checkout_of(file, tracked.after)) {
      std::erase_if(commit.files, [&](const auto& one) {
        return tracked.after.is_submodule() && is_within(one.first, tracked.path);
      });
      commit.files.erase(tracked.path);
    } else {
      commit.files[tracked.path] = file;
    }
  }
  // The parent's, so that the same files always make the same commit.
  commit.committer = commit_header(TRY(repository.objects->read_objects({parent}))[0], "committer");
  commit.message = "Uncommitted work in a sandbox's work tree\n";
  return commit_files(repository, git, project.host().path(), commit);
}

}  // namespace

std::vector<RefUpdate> find_stray_work(const Repository& repository, const HostGit& git) {
  std::vector<RefUpdate> strays;
  const std::string stash = repository.ours.value_of("refs/stash");
  if (!stash.empty() && stash != repository.base.value_of("refs/stash")) {
    for (const ReflogEntry& entry : new_entries(repository, git, "refs/stash"))
      add_stray(repository, kStashPrefix, entry.object, "the stash " + entry.message, strays);
    add_stray(repository, kStashPrefix, stash, "a stash", strays);
  }
  constexpr std::string_view kLeaving = "checkout: moving from ";
  std::string left;
  for (const ReflogEntry& entry : new_entries(repository, git, "HEAD")) {
    // git names the commit where HEAD was detached, and otherwise the branch.
    if (entry.message.starts_with(kLeaving) && !left.empty() &&
        cut(entry.message.substr(kLeaving.size()), ' ').before == left) {
      add_stray(repository, "detached-", left, "the work on a detached HEAD", strays);
    }
    left = entry.object;
  }
  return strays;
}

Result<bool> is_on_no_ref(const Repository& repository, const RefUpdate& stray) {
  std::string range = concat(stray.ours, "\n", repository.host_boundary());
  if (!stray.ref.starts_with(kStashPrefix)) {
    for (const RefUpdate& update : repository.updates) range += concat("^", update.ours, "\n");
    if (repository.published.contains(stray.ours)) return false;
  }
  return !TRY(repository.objects->run({"rev-list", "--max-count=1", "--stdin"}, range)).empty();
}

std::map<std::string, Version> find_staged_only(const Repository& repository, const Layer& project,
                                                const HostGit& git) {
  const Layer& layer = *repository.layer;
  const std::string index = join_path(repository.own, "index");
  const std::string objects = join_path(repository.common, "objects");
  std::map<std::string, Version> files;
  // An index that git cannot read has nothing that could be kept.
  ignore_failure([&]() -> Result<> {
    const Version own = layer.written().at(index);
    if (!own.is_file() || layer.is_untouched_copy(index, own.entry) ||
        !layer.written().has(objects) || repository.ours.commit().empty()) {
      return {};
    }
    const Quarantine raw = TRY(Quarantine::create(layer, git, repository.common));
    TRY(raw.add_unchecked_objects(layer, repository.common));
    TRY(raw.directory().create("index", TRY(own.read(1024 * kMiB))));
    const std::string staged = TRY(raw.ask({"write-tree"}));
    for (const TreeChange& change : TRY(changed_between(raw, repository.ours.commit(), staged))) {
      const std::string path = join_path(repository.work_tree, change.path);
      const Version file = project.at(path);
      const std::string& id = change.after.object;
      if (!change.after.mode.starts_with("100") ||
          (file.exists() && !same_version(file, project.baseline().at(path))) ||
          is_checkout_of(file, change.after) || has_git_component(change.path) ||
          layer.baseline().at(concat(objects, "/", id.substr(0, 2), "/", id.substr(2))).exists()) {
        continue;
      }
      files[change.path] = TRY(project.keep_in_scratch(
          TRY(raw.read_objects({id}))[0], change.after.mode == "100755" ? 0755 : 0644));
    }
    return {};
  }());
  return files;
}

Result<> commit_staged(Repository& repository, const Layer& project, const HostGit& git,
                       std::map<std::string, Version> files, std::vector<RefUpdate>& strays) {
  if (files.empty()) return {};
  const std::string parent = repository.ours.commit();
  const std::string what = concat("what was only staged (", counted(files.size(), "file"), ")");
  const FileCommit commit{
      parent, commit_header(TRY(repository.objects->read_objects({parent}))[0], "committer"),
      "Work that was only staged in a sandbox\n", std::move(files)};
  add_stray(repository, "staged-",
            TRY(commit_files(repository, git, project.host().path(), commit)), what, strays);
  return {};
}

PathSet work_tree_commits(const Repository& repository, const HostGit& git) {
  PathSet commits;
  for (const AddedWorkTree& added : repository.added_work_trees)
    commits.insert(repository.ours.resolve(head_of(repository, added, git)));
  commits.erase("");
  return commits;
}

PathSet work_trees_within(const Layer& project, const std::vector<AddedWorkTree>& added) {
  PathSet paths;
  for (const AddedWorkTree& one : added) {
    if (!is_within(one.path, project.host().path())) continue;
    const std::string path = relative_path(one.path, project.host().path());
    if (project.at(join_path(path, ".git")).is_file() && !project.baseline().at(path).exists())
      paths.insert(path);
  }
  return paths;
}

Result<> commit_work_trees(Repository& repository, const Layer& project, const HostGit& git,
                           std::vector<RefUpdate>& strays) {
  for (const AddedWorkTree& added : repository.added_work_trees) {
    const std::string head = head_of(repository, added, git);
    std::string commit = repository.ours.resolve(head);
    for (const std::string& top : work_trees_within(project, {added})) {
      if (commit.empty()) return fail(concat("the work tree ", top, " has no commit"));
      commit = TRY(located(commit_work_tree(repository, project, git, top, commit), top));
    }
    if (commit.empty()) continue;
    if (branch_in(head).empty() || head == repository.ours.head) {
      add_stray(repository, "detached-", commit, "the work in " + added.path, strays);
    } else {
      repository.ours.set(branch_in(head), commit);
    }
  }
  return {};
}

}  // namespace redoubt::workspace
