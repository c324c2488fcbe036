#pragma once

#include <map>
#include <optional>

#include "workspace/worker/layer.h"

namespace redoubt::workspace {

// Of a path within a git directory: whether it is a setting or a hook.
bool is_git_setting(const std::string& inner);

// Tells what a path is to the repositories that a layer's baseline has. A repository that the
// sandbox made is none of them: it is only files, which are held.
class GitPaths {
 public:
  enum class Role : uint8_t {
    kFile,      // compared and applied as a file: the work tree, settings, hooks, new submodules
    kPassage,   // a directory of git's on the way to those
    kObjects,   // git's and Git LFS's objects, which are only ever added to
    kInternal,  // refs, the index and the rest, which never travel as files
  };
  struct Place {
    Role role = Role::kFile;
    std::optional<std::string> git_directory;  // the innermost that it is in
  };

  explicit GitPaths(const Layer& layer) : layer_(layer) {}
  Place locate(const std::string& path);

 private:
  bool is_repository(const std::string& path);

  const Layer& layer_;
  std::map<std::string, bool> known_;
};

// A linked work tree that the sandbox has added, as `claude --worktree` does.
struct AddedWorkTree {
  std::string own;   // its git directory, as a path in the repository's layer
  std::string path;  // absolute, as the sandbox sees it
};
std::vector<AddedWorkTree> find_added_work_trees(const Layer& layer, const std::string& common);

}  // namespace redoubt::workspace
