#pragma once

#include <string>

#include "confine/landlock.h"
#include "workspace/host_git.h"
#include "workspace/worker/layer.h"

namespace redoubt::workspace {

// A scratch repository of our own making. git runs in it under Landlock and seccomp, with no
// settings and so with no drivers, filters or hooks. It can be given what a sandbox wrote, and it
// lasts as long as the layer in whose scratch space it lies.
class Quarantine {
 public:
  // An empty one, for comparing and merging files.
  static Result<Quarantine> create(const Layer& layer, const HostGit& git);
  // Likewise, in a directory that the caller empties afterwards.
  static Result<Quarantine> create(const Directory& place, const HostGit& git);
  // One that borrows the objects of a repository of the layer's: the host's, and the snapshots',
  // which still have what the host has pruned. `common` is its git directory.
  static Result<Quarantine> create(const Layer& layer, const HostGit& git,
                                   const std::string& common);

  // What git needs of the system in order to run.
  static std::vector<confine::PathGrant> system_grants(const HostGit& git);

  Result<> borrow_from(const Snapshot& snapshot, const std::string& common);
  // Loose objects and packs alone: no alternates, and none of the caches that git would believe.
  Result<> add_unchecked_objects(const Layer& layer, const std::string& common) const;
  // Gives it the refs of a git directory that keeps them as a reftable.
  Result<> add_reftable(const Tree& tree, const std::string& git_directory) const;

  // Fails unless git exits with 0 or with `also_fine`.
  Result<std::string> run(const Strings& arguments, std::string_view input = {},
                          int also_fine = 0) const;
  Result<std::string> run_on_file(const Strings& arguments, int input, int also_fine = 0) const;
  // As run, for an answer of one line.
  Result<std::string> ask(const Strings& arguments, std::string_view input = {}) const;
  // The contents of these objects, in their order.
  Result<Strings> read_objects(const Strings& names) const;
  Result<bool> is_ancestor(const std::string& older, const std::string& newer) const;

  const Directory& directory() const { return directory_; }
  bool uses_sha256() const { return uses_sha256_; }

 private:
  Quarantine() = default;
  Result<> write_settings(bool has_reftable) const;
  Result<> borrow(const std::string& objects);

  Directory directory_;
  const HostGit* git_ = nullptr;
  std::string program_;
  std::vector<confine::PathGrant> system_;
  Strings readable_;
  int landlock_version_ = 0;
  bool uses_sha256_ = false;
};

}  // namespace redoubt::workspace
