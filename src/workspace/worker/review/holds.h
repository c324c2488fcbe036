#pragma once

#include <map>
#include <string>

#include "workspace/host_git.h"
#include "workspace/worker/layer.h"
#include "workspace/worker/review/referenced_files.h"

namespace redoubt::workspace {

constexpr std::string_view kHiddenReason =
    "hidden from the sandbox, so applying it would lose what the real one holds";

constexpr std::string_view kRepositoryReason =
    "a part of a git repository, whose settings git would obey";

// Decides which changes to a project wait for the user's trust.
class Holds {
 public:
  // `policy_files` are absolute.
  Holds(const Layer& project, const HostGit& git, const Strings& policy_files);

  // The reason, or nothing. `link_target` is null unless the path is to be a link.
  std::string reason_for(const std::string& path, const std::string* link_target);
  // The directory around a path that git would take for a repository, if there is one.
  std::optional<std::string> git_directory_around(const std::string& path);

 private:
  void protect(const std::string& absolute, std::string_view reason);
  void protect_around(const std::string& directory);
  void protect_configured(const std::string& work_tree);
  void protect_hooks(const std::string& directory, const std::string& work_tree);
  void follow_snapshot_files();
  bool has_snapshots_index() const;
  void follow_tracked_files();
  std::string why_protected(const std::string& path, bool is_link) const;
  bool is_credential_link(const std::string& path) const;
  std::string why_link_is_held(const std::string& path, const std::string& target) const;

  const Layer& project_;
  const HostGit& git_;
  PathSet directories_seen_;
  ReferencedFiles referenced_;
  // Paths that are ordinary by name, and that this host is set up to run or obey.
  std::map<std::string, std::string> protected_;
  // Directories on the way to those, where a link would put another file in their place.
  std::map<std::string, std::string> approaches_;
  // The host's links into directories of packages, and where each leads.
  std::map<std::string, std::string> aliases_;
  std::map<std::string, bool> git_directories_;
};

}  // namespace redoubt::workspace
