#pragma once

#include <map>
#include <optional>

#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {

// Has a confined git compare and merge files, so that the answers are git's own. It starts git only
// when there is something to do.
class FileMerger {
 public:
  FileMerger(const Layer& layer, const HostGit& git) : layer_(layer), git_(git) {}

  using Files = std::map<std::string, Version>;
  // For each deleted path that git takes to have been renamed, the added path.
  Result<std::map<std::string, std::string>> find_renames(const Files& deleted, const Files& added);

  struct Sides {
    std::string base;
    std::string host;
    std::string own;
  };
  struct Merged {
    std::string text;  // with conflict markers unless it is clean
    bool is_clean = false;
  };
  Result<std::vector<Merged>> merge(const std::vector<Sides>& files);

 private:
  Result<const Quarantine*> quarantine();

  const Layer& layer_;
  const HostGit& git_;
  std::optional<Quarantine> quarantine_;
};

// What `git merge-tree` makes of two commits.
struct TreeMerge {
  std::string tree;
  Strings conflicts;  // paths
  bool is_clean = false;
};
Result<TreeMerge> merge_commits(const Quarantine& quarantine, const std::string& ours,
                                const std::string& theirs);

}  // namespace redoubt::workspace
