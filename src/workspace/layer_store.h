#pragma once

#include <functional>

#include "workspace/mirror/mirror.h"

// A store is the directory that keeps a sandbox's layer over one host tree. Nothing here reads the
// content of a file that a sandbox wrote; that is for the worker.
namespace redoubt::workspace {

// An overlay's upper directory, or a whole copy.
constexpr const char* kUpperName = "upper";
constexpr const char* kWorkName = "work";
constexpr const char* kCopyListingName = "copy-listing";
// A link whose target is "MIRROR/ID": the snapshot beneath the upper directory.
constexpr const char* kSnapshotLinkName = "snapshot";
// A link whose target lists the snapshots that a sync has taken, so that they are not collected.
constexpr const char* kSyncedLinkName = "synced";
constexpr const char* kBaselineName = "baseline.json";
constexpr const char* kBaseContentsName = "bases";
// For what one review makes, such as merged files.
constexpr const char* kScratchSpaceName = "review";
// Only a layer that release 0.1 made has it.
constexpr const char* kHostListingName = "host-listing";

// A host tree that a sandbox has a layer over, and the store of that layer.
struct WorkspaceRoot {
  std::string host;
  std::string store;
  static void fields(auto& self, auto& visit) { visit(self.host, self.store); }
};

// What is fixed about a sandbox's workspace.
struct WorkspaceSpec {
  std::string sandbox_id;
  std::string sandbox;  // its name
  // The project, and then its git directory where that lies outside it.
  std::vector<WorkspaceRoot> roots;
  Strings policy_files;
  bool has_any_owner = false;  // with --root; see confine/owner_access.h

  // A worker is not sent the rest.
  HidingRules hiding;
  // Files in the project's store that a worker has no reason to change.
  Strings guarded_files;
  // The stores of all sandboxes' layers, which say what snapshots are in use.
  std::function<Result<Strings>()> all_stores;

  static void fields(auto& self, auto& visit) {
    visit(self.sandbox_id, self.sandbox, self.roots, self.policy_files, self.has_any_owner);
  }
};

bool is_old_layer(const Directory& store);
// Whether a start has got as far as to give the layer a snapshot.
bool is_prepared(const WorkspaceRoot& root);
bool is_copy(const WorkspaceRoot& root);

// The mirror that the layer's snapshot is in, which stays the same when the project is moved.
// Empty where the layer has no snapshot.
std::string mirror_of(const WorkspaceRoot& root);
Result<Snapshot::Ref> open_snapshot(const Directory& state, const std::string& mirror,
                                    const std::string& id);
Result<> set_snapshot(const Directory& store, const std::string& mirror, const std::string& id);
Result<> erase_baseline(const Directory& store);

// The ids of a mirror's snapshots that the layers in these stores use.
PathSet snapshots_in_use(const Strings& stores, const std::string& mirror);

// A snapshot of each root as it is now. Their mirrors cannot be pruned while this lives.
class SnapshotSet {
 public:
  struct Request {
    bool keeps_mirrors = false;  // those that the layers use, in place of those of today's paths
    Strings follows;             // none, or an id for each root; see MirrorRequest
    static void fields(auto& self, auto& visit) { visit(self.keeps_mirrors, self.follows); }
  };
  static Result<SnapshotSet> take(const WorkspaceSpec& spec, const Directory& state,
                                  const HostGit& git, const Request& request,
                                  const CopyProgress& progress = {});

  const Strings& mirror_names() const { return names_; }
  const std::vector<Snapshot::Ref>& snapshots() const { return snapshots_; }

  // Empties the layers, and puts these snapshots beneath them.
  Result<> start_layers(const WorkspaceSpec& spec, bool as_copy) const;
  // For when the layers have recorded the snapshots that they use.
  void remove_unused(const WorkspaceSpec& spec) const;

 private:
  std::vector<Mirror> mirrors_;
  Strings names_;
  std::vector<Snapshot::Ref> snapshots_;
};

}  // namespace redoubt::workspace
