#pragma once

#include "workspace/worker/git/repository.h"

// All that changes a repository of the host's.
namespace redoubt::workspace {

// Swapping `from` and `to` takes it back.
struct GitStep {
  std::string directory;  // the git directory
  std::string name;  // a ref, "HEAD", or "index", which goes from one commit's tree to another's
  std::string from;  // empty where there was nothing
  std::string to;

  // It only moves one of the refs under which redoubt keeps commits for the user.
  bool is_redoubts_own() const {
    return name.starts_with("refs/redoubt/") || name.starts_with("refs/heads/redoubt/");
  }
};

Result<> perform(const GitStep& step, const HostGit& git);
// Fails where what the user has staged is in the way of an index step.
Result<> try_out(const GitStep& index_step, const HostGit& git);
// What the host has now, in the form of `from` and `to`. The index counts as being at HEAD's
// commit.
Result<std::string> position_of(const GitStep& step, const HostGit& git);

// Gives the host the checked objects that these steps need, with their Git LFS objects. Until a
// step points at them they change nothing.
Result<> store_objects(const Repository& repository, const std::vector<GitStep>& steps,
                       const HostGit& git);

// Where the commits of a ref wait while they cannot land.
std::string waiting_ref(std::string_view sandbox, std::string_view ref);
// The branch that has them too, unless they wait for trust.
std::string waiting_branch(std::string_view sandbox, std::string_view ref);

}  // namespace redoubt::workspace
