#pragma once

#include <string>

#include "workspace/host_services.h"
#include "workspace/version.h"

namespace redoubt::workspace {

// Absolute, without links. Both are empty where the directory is not a work tree.
struct GitDirectories {
  std::string own;     // has HEAD and the index
  std::string common;  // has the objects and the branches
};

// Follows a .git file only to a git directory that points back, so that a downloaded tree cannot
// bring another of the user's repositories into a sandbox.
GitDirectories find_git_directories(const std::string& work_tree);

// The user's own git, on the user's own repositories, with hooks and monitors off. It is never
// shown anything that a sandbox wrote, except objects that have been checked.
class HostGit {
 public:
  // In a confined worker, `services` does all that needs the user's rights.
  HostGit(const Environment& environment, std::string project, HostServices* services = nullptr);

  // What a worker's HostGit needs of the environment: where git is, and the home.
  Environment search_variables() const {
    return {{"HOME", home()}, {"PATH", variable(environment_, "PATH")}};
  }
  Strings look_up(HostServices::Fact fact, const std::string& subject) const;
  // As find_git_directories, also where they are out of a worker's reach.
  GitDirectories directories_of(const std::string& work_tree) const;
  // Has a worker started again, able to read all that this `objects` directory borrows from.
  void note_unreadable_objects(const std::string& objects) const;

  // Empty where git is not installed.
  std::string program() const;
  // What "~" stands for in its settings.
  std::string home() const { return variable(environment_, "HOME"); }
  // Fails unless it exits with 0 or with `also_fine`. As root, it runs as the directory's owner.
  Result<std::string> run(const std::string& directory, const Strings& arguments, int input = -1,
                          int also_fine = 0) const;
  Result<std::string> run(const GitCall& call, int input) const;
  Result<std::string> run_with_input(const std::string& directory, const Strings& arguments,
                                     std::string_view input, int also_fine = 0) const;

  // With the user's whole environment and terminal, which a signing program or a merge tool needs.
  // Its output is returned, unless it `talks` to the user.
  Result<std::string> run_as_user(const std::string& directory, const Strings& arguments,
                                  const Environment& more, std::string_view input,
                                  bool talks = false) const;
  // The value of a setting in a git directory; empty where it has none.
  std::string setting(const std::string& directory, const std::string& key,
                      bool is_flag = false) const;

  // The tracked files at or beneath these paths. Where git fails, there are none.
  PathSet tracked_among(const std::string& work_tree, const Strings& paths) const;
  // Those that the host's ignore rules match, tracked or not. A directory ends in a slash.
  PathSet ignored_among(const std::string& work_tree, const Strings& paths) const;

 private:
  Result<std::string> run_as_user(const GitCall& call, int input, bool talks) const;

  std::string project_;
  HostServices* services_;
  Environment environment_;
  Environment users_environment_;
};

// Runs a program that writes its complaints to standard error, and makes them the error.
Result<std::string> run_git_program(Program program, int also_fine);

}  // namespace redoubt::workspace
