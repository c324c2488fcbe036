#pragma once

#include <vector>

#include "backend/launch_plan.h"
#include "store/host.h"
#include "store/stored_sandbox.h"
#include "workspace/workspace.h"

namespace redoubt::rootfs {

// Readies a stored sandbox's home and layers for a run, and says how to mount the workspace.
class Layers {
 public:
  Layers(const store::Host& host, const Directory& state, const store::StoredSandbox& sandbox,
         backend::Identity on_host);

  // Takes an overlay unless the policy, the state's filesystem or an earlier run calls for a copy.
  Result<> prepare(const policy::Policy& policy);
  // Announces the change. Refuses where the overlay has changes, which a copy would lose.
  Result<> fall_back_to_copy(const std::string& reason);

  // Last of all, once the mounts have all else that is to lie beneath the sandbox's own files.
  Result<> finish_mounts(std::vector<backend::Mount>& mounts) const;
  // For the microVM, whose guest mounts only the image beneath the sandbox's system.
  Result<> thaw_system() const;

  bool is_copy() const { return workspace_ && workspace_->is_copy(); }
  // Whether fall_back_to_copy would do away with an overlay.
  bool can_fall_back() const;
  std::vector<backend::Mount> mounts() const;
  // The snapshots are not needed once they are mounted, and a supervisor lives long.
  workspace::Workspace::Prepared take_prepared() { return std::move(prepared_); }

 private:
  Result<Directory> make_own(const Directory& parent, const std::string& name) const;
  // Gives the reason why the store cannot carry an overlay, or nothing.
  Result<std::string> make_store(const workspace::WorkspaceRoot& root) const;
  Result<> switch_to(bool as_copy, const std::string& reason);

  const store::StoredSandbox& sandbox_;
  backend::Identity on_host_;
  bool had_image_copy_;
  std::vector<workspace::WorkspaceRoot> roots_;
  std::optional<workspace::Workspace> workspace_;
  workspace::Workspace::Prepared prepared_;
};

}  // namespace redoubt::rootfs
