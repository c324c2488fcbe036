#pragma once

#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {

// Makes commits in a quarantine from files, with one run of `git fast-import`.
class FastImport {
 public:
  static Result<FastImport> begin(const Quarantine& quarantine);

  struct Commit {
    std::string branch;  // in the quarantine
    std::string parent;  // an object or an earlier commit's branch; empty for none
    std::string committer = "redoubt <> 0 +0000";
    std::string message;
  };
  // The files that follow are changes to its parent.
  Result<> add_commit(const Commit& commit) const;
  // `mode` is git's, such as "100644".
  Result<> add_file(const std::string& path, std::string_view mode, std::string_view content) const;
  Result<> remove(const std::string& path) const;
  Result<> finish() const;

 private:
  FastImport(const Quarantine& quarantine, Fd stream)
      : quarantine_(quarantine), stream_(std::move(stream)) {}

  const Quarantine& quarantine_;
  Fd stream_;
};

// Whether git refuses to have this path in a tree.
bool has_git_component(const std::string& path);
// "100644", "100755" or "120000".
std::string_view git_mode_of(const Entry& entry);

}  // namespace redoubt::workspace
