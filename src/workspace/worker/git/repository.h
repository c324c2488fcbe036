#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "workspace/worker/git/git_paths.h"
#include "workspace/worker/git/quarantine.h"
#include "workspace/worker/git/refs.h"

namespace redoubt::workspace {

// A ref that the sandbox has moved from where the baseline has it.
struct RefUpdate {
  enum class Kind : uint8_t {
    kAsItIs,   // a new ref, or a fast-forward
    kReplay,   // the host has moved it too, so the new commits go on top of the host's
    kRewrite,  // it drops commits of the host's, which takes the user's consent
    kKeep,     // a stash, or commits on no branch: kept under refs/redoubt, and never a branch
  };

  std::string ref;     // "HEAD" where that is detached; for kKeep, a name of our own
  std::string base;    // each of these three is empty where that side has no such ref
  std::string ours;    // the sandbox's
  std::string theirs;  // the host's
  std::string result;  // what the host's is to become
  Kind kind = Kind::kAsItIs;
  std::string what;  // of a kKeep, for the user
  std::string conflict;
  bool could_be_a_branch = false;  // despite the conflict, under another name

  Strings commits;     // the new ones, newest first, as "abc1234 subject"
  PathSet commit_ids;  // likewise
  Strings held_paths;  // those that its commits touch and that need the user's trust
  std::map<std::string, PathSet> gitlinks;  // by submodule, the commits that the new ones point at
};

// What some commit has at a path that needs the user's trust.
struct HeldVersion {
  std::string path;  // in the project
  std::string mode;  // git's; all zeros where the commit deletes the file
  std::string object;

  bool is_link() const { return mode == "120000"; }
  bool is_blob() const { return is_link() || mode.starts_with("100"); }
  bool operator<(const HeldVersion& other) const {
    return std::tie(path, mode, object) < std::tie(other.path, other.mode, other.object);
  }
};

// What a sandbox did to one of the host's repositories. None of it is ever applied as files.
struct Repository : GitPlace {
  // Whether the sandbox's files belong in the host's work tree.
  enum class Route : uint8_t {
    kSameBranch,
    kSwitch,       // once the host has followed the sandbox to another branch or commit
    kOtherBranch,  // no: its commits land on their branches, and the work tree stays as it is
  };

  std::string work_tree;  // relative to the project
  RefState base;
  RefState ours;
  RefState theirs;
  std::map<std::string, std::string> checked_out;  // by branch, the host's work tree that has it
  std::vector<AddedWorkTree> added_work_trees;
  std::shared_ptr<Quarantine> objects;         // has the sandbox's, rehashed and checked
  PathSet published;                           // new commits that the sandbox has seen on a remote
  std::map<std::string, Version> lfs_objects;  // by their ids

  std::vector<RefUpdate> updates;
  std::map<std::string, std::string> settled;  // the sandbox's refs that the host has already
  Strings left_behind;                         // for the user
  std::string problem;                         // why the updates could not be checked

  Route route = Route::kSameBranch;
  std::string why_other_branch;
  // The host has this commit of the sandbox's already, so it is the base of the files in it.
  std::string shared_commit;
  PathSet commit_paths;  // in the project: those that moving the host's HEAD changes
  std::string head_conflict;
  Strings head_held_paths;  // those that need trust and that a switch changes
  std::set<HeldVersion> held_versions;
  std::map<std::string, std::string> held_blobs;  // their contents, but for those too large to show

  bool has_pending() const { return !updates.empty() || route == Route::kSwitch; }
  // The ref whose commits go with the sandbox's files.
  std::string own_ref() const;
  const RefUpdate* update_of(const std::string& ref) const;
  // Lines that tell git to stop at what the host has.
  std::string host_boundary() const;
};

// The repository whose work tree is at this path of the project, if the baseline has one there.
std::optional<Repository> repository_at(LayerList& layers, const std::string& work_tree);
// The one with this git directory.
Repository repository_in(LayerList& layers, Layer& layer, const std::string& git_directory,
                         const HostGit& git);

// Whether either side has done anything that an apply has to take into account.
bool has_moved(const Repository& repository, const HostGit& git);
// Reads the three sides' refs.
Result<> read_sides(Repository& repository, const HostGit& git);
// Whether a rebase or `git am` has been left unfinished in the sandbox.
bool is_mid_rebase(const GitPlace& place);

// "main", "tag v1" or "HEAD", with its repository where that is not the project's own.
std::string describe_ref(const Repository& repository, std::string_view ref);

}  // namespace redoubt::workspace
