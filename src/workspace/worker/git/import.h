#pragma once

#include <functional>
#include <string>

#include "workspace/worker/git/steps.h"

namespace redoubt::workspace {

// What the user has agreed to, and what else bears on one repository's updates.
struct ImportTerms {
  std::string project;
  std::string sandbox;
  std::function<bool(const std::string& path)> is_trusted;
  Strings rewrites;       // the branches whose commits may be dropped, as describe_ref names them
  Strings missing_files;  // those of the commits' files that are not going to be applied
  PathSet landing;        // the commits that land in submodules with this apply
  // Files do not wait for commits, and no commit is kept under redoubt's refs.
  bool is_live = false;
};

struct ImportPlan {
  std::vector<GitStep> steps;
  // Why the sandbox's files in this work tree are not applied; empty where they are.
  std::string files_wait;
  // The sandbox's branch lands, and the host's work tree stays on another.
  bool lands_apart = false;
  std::map<std::string, std::string> new_bases;  // for the baseline, once the steps are taken
  PathSet landing;                               // the commits that keep their ids

  Strings landed;   // for the user: what lands,
  Strings waiting;  // and what does not, and why
  Strings paths_to_trust;
  Strings branches_to_rewrite;
};

// The host's checked-out branch and its files move together, or neither does.
ImportPlan plan_import(const Repository& repository, const HostGit& git, const ImportTerms& terms);

}  // namespace redoubt::workspace
