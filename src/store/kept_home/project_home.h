#pragma once

#include <optional>
#include <string>

#include "base/directory.h"

namespace redoubt::store {

// One project's kept home, locked for as long as this lives. Its directory, homes.v1/KEY, has
//   project          the project's path; its time is that of the last use
//   conversations/   files at their paths in the home, which are replaced and never edited
//   memory/          likewise
//   caches/          see kept_caches.h
//   replaced/TIME/   the earlier versions of what a run rewrote or removed
//   runs/ID          for each sandbox whose conversation has not been saved yet
class ProjectHome {
 public:
  static constexpr const char* kFolderName = "homes.v1";
  static constexpr const char* kProjectName = "project";
  static constexpr const char* kReplacedName = "replaced";

  // Another directory at the same path is another project.
  static std::string key_of(const std::string& project, const std::string& identity);
  // Creates it where it is missing, and counts as a use.
  static Result<ProjectHome> use(const Directory& state, const std::string& key,
                                 const std::string& project);
  // Fails with ENOENT where there is none.
  static Result<ProjectHome> open(const Directory& state, const std::string& key);

  const Directory& directory() const { return directory_; }

  // A run holds a lock on its file in runs/, which tells it from one that was killed.
  struct Run {
    std::string id;
    bool is_alive = false;
    Strings cache_layers;  // those that it has mounted
  };
  Result<std::vector<Run>> runs() const;
  // The run is alive until the descriptor is closed.
  Result<Fd> begin_run(const std::string& id, const Strings& cache_layers) const;
  Result<> end_run(const std::string& id) const;

  Result<> remove() const;

 private:
  ProjectHome(Directory homes, Directory directory)
      : homes_(std::move(homes)), directory_(std::move(directory)) {}

  Directory homes_;
  Directory directory_;
};

}  // namespace redoubt::store
