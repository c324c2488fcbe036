#pragma once

#include "workspace/worker/git/repository.h"

// Between files and the trees of commits, without running any of the repository's filters.
namespace redoubt::workspace {

// One side of a change to a path. The mode is all zeros where there is nothing.
struct TreeEntry {
  std::string mode;
  std::string object;

  bool exists() const { return mode != "000000"; }
  bool is_submodule() const { return mode == "160000"; }
};
struct TreeChange {
  std::string path;  // in the work tree
  TreeEntry before;  // of a merge commit, the first parent's
  TreeEntry after;
};

// Runs `git diff-tree` with these arguments.
Result<std::vector<TreeChange>> diff_tree(const Quarantine& objects, Strings arguments,
                                          std::string_view input = {});
// No commit stands for the empty tree.
Result<std::vector<TreeChange>> changed_between(const Quarantine& objects, const std::string& from,
                                                const std::string& to);

// Whether a checkout could have made this file of that entry: as it is, with CRLF, or by Git LFS.
bool is_checkout_of(const Version& file, const TreeEntry& entry);

struct FileCommit {
  std::string parent;  // empty for none
  std::string committer;
  std::string message;
  std::map<std::string, Version> files;  // by their paths in the work tree; absent ones are removed
};
// Makes the commit in the repository's quarantine, as `git add` and `git commit` would with the
// host's attributes. Gives the parent where that has all these files already.
Result<std::string> commit_files(Repository& repository, const HostGit& git,
                                 const std::string& project, const FileCommit& commit);

// Moves the baseline's files on from one commit to another, which the host has too. What the
// sandbox has done to them since is all that remains a change.
Result<> adopt_commit(Layer& project, const Repository& repository, const std::string& from,
                      const std::string& to);

// A header of a commit object, such as "tree" or "committer".
std::string commit_header(std::string_view commit, std::string_view name);

}  // namespace redoubt::workspace
