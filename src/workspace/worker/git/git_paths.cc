#include "workspace/worker/git/git_paths.h"

#include "base/path.h"

namespace redoubt::workspace {
namespace {

// Each linked worktree has submodules of its own.
bool is_among_modules(std::string_view inner) {
  if (inner.starts_with("worktrees/")) inner = cut(cut(inner, '/').after, '/').after;
  return is_within(inner, "modules");
}

}  // namespace

bool is_git_setting(const std::string& inner) {
  const std::string name = base_name(inner);
  return inner == "config" || is_within(inner, "hooks") || inner == "info/attributes" ||
         inner == "info/exclude" || (name == "config.worktree" && !is_within(inner, "refs"));
}

bool GitPaths::is_repository(const std::string& path) {
  const auto [known, is_new] = known_.emplace(path, false);
  const Snapshot& snapshot = *layer_.baseline().snapshot();
  // One that the host gained or lost after the start is only files until a sync brings that in.
  if (is_new) {
    known->second = snapshot.at(path + "/HEAD").exists() &&
                    snapshot.at(path + "/objects").exists() &&
                    layer_.baseline().at(path + "/HEAD").exists();
  }
  return known->second;
}

GitPaths::Place GitPaths::locate(const std::string& path) {
  Place place;
  if (layer_.is_git_directory()) place.git_directory = "";
  if (!place.git_directory && !has_text(path, ".git")) return place;
  std::string prefix;
  for (const std::string& name : split(path, '/')) {
    prefix = join_path(prefix, name);
    const bool may_be_one = place.git_directory
                                ? is_among_modules(relative_path(prefix, *place.git_directory))
                                : name == ".git";
    if (may_be_one && is_repository(prefix)) place.git_directory = prefix;
  }
  if (!place.git_directory) return place;

  const std::string inner = relative_path(path, *place.git_directory);
  const bool is_known_directory = layer_.baseline().at(path).is_directory();
  if (is_git_setting(inner) || (is_among_modules(inner) && !is_known_directory)) return place;
  if (inner.empty() || inner == "info" || inner == "worktrees" || is_among_modules(inner) ||
      (parent_path(inner) == "worktrees" && is_known_directory)) {
    place.role = Role::kPassage;
  } else {
    const bool has_objects = is_within(inner, "objects") || is_within(inner, "lfs/objects");
    place.role = has_objects ? Role::kObjects : Role::kInternal;
  }
  return place;
}

std::vector<AddedWorkTree> find_added_work_trees(const Layer& layer, const std::string& common) {
  std::vector<AddedWorkTree> found;
  const std::string all = join_path(common, "worktrees");
  for (const std::string& name : layer.written().names_in(all)) {
    const std::string own = join_path(all, name);
    const std::string link(trim(layer.text_at(own + "/gitdir", 8 * kKiB)));
    if (link.empty() || layer.baseline().at(own).exists()) continue;
    found.push_back({own, parent_path(absolute_path(layer.host().path_of(own), link))});
  }
  return found;
}

}  // namespace redoubt::workspace
