#pragma once

#include <optional>

#include "workspace/hiding/mask.h"
#include "workspace/mirror/layer_builder.h"

namespace redoubt::workspace {

// In the state directory.
constexpr const char* kMirrorsName = "mirrors";

struct MirrorRequest {
  HidingRules rules;
  // For a git directory outside the project: the project's snapshot, whose redacted files it has
  // to exclude.
  Snapshot::Ref project;
  // With this, the new snapshot follows on from it, leaves large trees as they are there, and does
  // not become the mirror's latest.
  Snapshot::Ref follows;
  CopyProgress progress;
};

// All the snapshots of one tree, which share their layers. It is locked against garbage collection
// for as long as this lives, which is when a sandbox has to record the snapshot that it uses.
class Mirror {
 public:
  // `tree` is the project, or its git directory where that lies outside.
  static std::string name_for(const std::string& project, const std::string& tree);
  static Result<Mirror> open(const Directory& state, const std::string& name);

  // The tree as it is now. Where nothing has changed, that is the snapshot that there is already.
  Result<Snapshot::Ref> take(const Directory& tree, const std::string& project, const HostGit& git,
                             const MirrorRequest& request);
  bool has_grown() const { return has_grown_; }

  // Removes the snapshots but the latest and these, and the layers that only they have.
  using FindUsed = std::function<Result<PathSet>()>;
  Result<> remove_unused(const FindUsed& find_used) const;

  struct Usage {
    std::string tree;  // empty where the mirror has no whole snapshot
    int64_t used_ns = 0;
    uint64_t bytes = 0;  // without the files that it shares with the project as hard links
  };
  static Usage usage_of(const Directory& state, const std::string& name);
  // As remove_unused or, with `wholly`, removes the mirror unless it is in use. True if it has
  // gone.
  static Result<bool> prune(const Directory& state, const std::string& name, bool wholly,
                            const FindUsed& find_used);

 private:
  struct Job;
  Result<> lock(int how) const;
  Snapshot::Ref latest() const;
  Result<Snapshot::Ref> advance(const Job& job, const Snapshot* old,
                                const std::vector<char>& stale) const;

  Directory directory_;
  bool has_grown_ = false;
};

}  // namespace redoubt::workspace
