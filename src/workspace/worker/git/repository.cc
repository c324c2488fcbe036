#include "workspace/worker/git/repository.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

std::string find_work_tree(const Repository& repository, const HostGit& git,
                           const std::string& project) {
  if (base_name(repository.common) == ".git") return parent_path(repository.common);
  const std::string path =
      absolute_path(repository.on_host(), git.setting(repository.on_host(), "core.worktree"));
  return is_within(path, project) ? relative_path(path, project) : "";
}

bool has_touched_refs(const GitPlace& place) {
  const Layer& layer = *place.layer;
  const auto exceptions = layer.baseline().refs.find(place.own);
  if (exceptions != layer.baseline().refs.end() && !exceptions->second.empty()) return true;
  Strings paths;
  for (const char* name : {"refs", "packed-refs", "reftable", "worktrees", "objects"})
    paths.push_back(join_path(place.common, name));
  for (const char* name : {"HEAD", "reftable", "logs/HEAD"})
    paths.push_back(join_path(place.own, name));
  return std::ranges::any_of(paths, [&](const auto& path) { return layer.written().has(path); });
}

}  // namespace

std::string Repository::own_ref() const {
  const std::string branch = branch_in(ours.head);
  return branch.empty() ? "HEAD" : branch;
}

const RefUpdate* Repository::update_of(const std::string& ref) const {
  const auto found = std::ranges::find(updates, ref, &RefUpdate::ref);
  return found == updates.end() ? nullptr : &*found;
}

// What waits under redoubt's names is not yet the user's, so it is looked at again each time.
std::string Repository::host_boundary() const {
  PathSet tips = {theirs.commit()};
  for (const auto& [ref, object] : theirs.refs) {
    if (!ref.starts_with("refs/redoubt/") && !ref.starts_with("refs/heads/redoubt/"))
      tips.insert(object);
  }
  std::string lines;
  for (const std::string& tip : tips) lines += tip.empty() ? "" : concat("^", tip, "\n");
  return lines;
}

std::optional<Repository> repository_at(LayerList& layers, const std::string& work_tree) {
  const Layer& project = *layers[0];
  if (!project.baseline().snapshot()->at(join_path(work_tree, ".git")).exists())
    return std::nullopt;
  const GitDirectories directories = find_git_directories(project.host().path_of(work_tree));
  // A linked work tree within the project shares its refs with another repository of ours.
  if (directories.own.empty() || (directories.own != directories.common && !work_tree.empty()))
    return std::nullopt;
  for (const auto& layer : layers) {
    const std::string& top = layer->host().path();
    if (!is_within(directories.common, top)) continue;
    Repository repository;
    repository.layer = layer.get();
    repository.common = relative_path(directories.common, top);
    repository.own = relative_path(directories.own, top);
    repository.work_tree = work_tree;
    if (layer->baseline().at(join_path(repository.own, "HEAD")).exists()) return repository;
  }
  return std::nullopt;
}

Repository repository_in(LayerList& layers, Layer& layer, const std::string& git_directory,
                         const HostGit& git) {
  if (auto main = repository_at(layers, "");
      main && main->layer == &layer &&
      (main->common == git_directory || main->own == git_directory)) {
    return std::move(*main);
  }
  Repository repository;
  repository.layer = &layer;
  repository.own = repository.common = git_directory;
  repository.work_tree = find_work_tree(repository, git, layers[0]->host().path());
  return repository;
}

bool has_moved(const Repository& repository, const HostGit& git) {
  if (has_touched_refs(repository)) return true;
  const Snapshot& snapshot = *repository.layer->baseline().snapshot();
  const std::string head(trim(snapshot.text_at(join_path(repository.own, "HEAD"), kKiB)));
  return read_host_head(repository.on_host(), git).value_or(head) != head;
}

Result<> read_sides(Repository& repository, const HostGit& git) {
  repository.base = TRY(read_base_refs(repository, git));
  repository.ours = TRY(read_refs(*repository.layer, repository, git));
  if (repository.ours.head.empty()) {
    // It has removed or broken the repository, which says nothing of the files.
    repository.ours = repository.base;
    repository.left_behind.emplace_back("what it has done to the repository, whose HEAD is gone");
  }
  repository.added_work_trees = find_added_work_trees(*repository.layer, repository.common);
  const Strings query = {"--git-dir=.", "for-each-ref",
                         "--format=%(objectname) %(refname) %(worktreepath)"};
  for (const std::string& line : split(TRY(git.run(repository.on_host(), query)), '\n')) {
    const Halves object = cut(line, ' ');
    const Halves ref = cut(object.after, ' ');
    repository.theirs.refs.emplace(ref.before, object.before);
    if (!ref.after.empty()) repository.checked_out.emplace(ref.before, ref.after);
  }
  repository.theirs.head = TRY(read_host_head(repository.on_host(), git));
  repository.checked_out.erase(branch_in(repository.theirs.head));
  return {};
}

bool is_mid_rebase(const GitPlace& place) {
  return std::ranges::any_of(std::array{"rebase-merge", "rebase-apply"}, [&](const char* name) {
    const std::string path = join_path(place.own, name);
    return place.layer->at(path).exists() && !place.layer->lower().at(path).exists();
  });
}

std::string describe_ref(const Repository& repository, std::string_view ref) {
  const std::string name =
      replace_all(replace_all(std::string(ref), "refs/heads/", ""), "refs/tags/", "tag ");
  return repository.work_tree.empty() ? name : concat(name, " in ", repository.work_tree);
}

}  // namespace redoubt::workspace
