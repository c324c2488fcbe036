#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "base/directory.h"
#include "workspace/host_git.h"
#include "workspace/overlay_tree.h"
#include "workspace/worker/review/references.h"

namespace redoubt::workspace {

// The files that held files source, run or import, directly or through others. Both the host's and
// the sandbox's version of each file count, since the user may keep either. A referenced file need
// not exist.
class ReferencedFiles {
 public:
  ReferencedFiles(const Directory& host, const OverlayTree& written)
      : host_(host), written_(written) {}

  // Reads the held files of one directory, and those within its held directories.
  void follow_held_files_in(const std::string& directory);
  // Likewise for each directory of the sandbox's layer, outside dependencies.
  void follow_where_the_sandbox_wrote() { follow_layer("", 0); }
  // A hook, or another program that git runs in `work_tree`. Both paths are absolute.
  void follow_host_script(const std::string& path, const std::string& work_tree,
                          const HostGit& git);

  // Why a path has to wait, by the files followed so far; or nothing.
  std::string reason_for(const std::string& path, bool is_link) const;

 private:
  // A file to be read. `working_directory` is absolute, and is where its held file takes effect.
  struct Referrer {
    std::string path;
    FileSyntax syntax;
    std::string working_directory;
  };

  // Those of the host, and then those of the sandbox.
  std::vector<DirectoryEntry> both_entries(const std::string& directory) const;
  void follow_layer(const std::string& directory, int depth);
  void add_held_entries(const std::string& directory, const std::string& owner, int depth);
  void add_referrer(Referrer referrer);
  void read_referrers();
  void read_version(const Directory& tree, const Referrer& referrer);
  void note_references(const Referrer& referrer, std::string_view content);
  void note_pattern(const Referrer& target, const std::string& reason);
  void note_file(const Referrer& target, const std::string& reason);
  void give_up(const std::string& path);

  const Directory& host_;
  const OverlayTree& written_;
  std::set<std::string> directories_seen_;
  std::set<std::tuple<std::string, FileSyntax, std::string>> referrers_seen_;
  std::deque<Referrer> unread_;
  // Each has the reason for a path. A link in place of an approach would swap the file behind it.
  std::map<std::string, std::string> files_;
  std::map<std::string, std::string> patterns_;
  std::map<std::string, std::string> approaches_;
  size_t bytes_read_ = 0;
  // Set once a bound is passed. Any file may then be a referenced one, so all of them wait.
  std::string reason_for_all_;
};

}  // namespace redoubt::workspace
