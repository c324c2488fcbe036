#pragma once

#include "workspace/worker/apply/apply.h"
#include "workspace/worker/sync/view_writer.h"

namespace redoubt::workspace {

// Brings the host's refs, and the objects that they need, into one repository of a sandbox. A ref
// moves only where the sandbox has left it as the baseline has it.
class GitSync {
 public:
  GitSync(Repository repository, const Snapshot& later, const ViewWriter& writer,
          const HostGit& git)
      : repository_(std::move(repository)), later_(later), writer_(writer), git_(git) {}

  const GitPlace& place() const { return repository_; }

  // Gives the reason why the host's files would mix two branches in the sandbox, or nothing.
  // `incoming` are the project's paths that the host has changed.
  Result<std::string> plan(const std::vector<Change>& own_changes, const Strings& incoming,
                           bool is_automatic);

  bool has_own_commits() const {
    return repository_.ours.commit() != repository_.base.resolve(repository_.ours.head);
  }

  // Gives the refs whose base is not the later snapshot's.
  std::map<std::string, std::string> carry_out(std::vector<PathError>& clashes) const;

 private:
  bool has_own_work(const std::vector<Change>& changes) const;
  Result<bool> brings_checked_out_files(const Strings& incoming) const;
  PathSet pinned_branches() const;
  Result<> write(const RefState& wanted) const;
  Result<> write_objects(const Quarantine& quarantine, const RefState& wanted) const;
  Result<> write_index(const Quarantine& quarantine, const std::string& commit) const;
  Result<> write_ref_files(const RefState& wanted) const;
  Result<> write_reftable(const Quarantine& quarantine, const std::string& directory,
                          const std::string& commands, const std::string& branch) const;
  Result<> put_text(const std::string& path, std::string_view text) const;

  Repository repository_;  // `theirs` is the later snapshot's
  const Snapshot& later_;
  const ViewWriter& writer_;
  const HostGit& git_;
  bool follows_head_ = false;
};

}  // namespace redoubt::workspace
