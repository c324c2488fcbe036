#pragma once

#include <string>
#include <vector>

#include "image/store.h"
#include "ipc/init_messages.h"
#include "rootfs/layout.h"
#include "secrets/vault.h"
#include "store/host.h"
#include "store/state.h"

namespace redoubt::rootfs {

struct RootfsSources {
  const store::Host& host;
  const store::State& state;
  const store::StoredSandbox& sandbox;
  const policy::Policy& policy;
  const secrets::Vault& vault;
  const MountTable& host_mounts;
  backend::Identity identity;
  std::vector<backend::Mount> layers;  // the workspace first
  Strings command;                     // none: a shell
  const std::optional<image::Image>& image;
  std::string built_project;  // of a build's step, which has no workspace
};

// All that a sandbox finds when it starts.
struct RootfsPlan {
  std::vector<backend::Mount> mounts;
  init_protocol::Start start;
  std::string shell;
  Fd etc_lock;  // keeps the copy of /etc that the mounts name, while it is open
};

Result<RootfsPlan> plan_rootfs(const RootfsSources& sources);

// Shows what the policy lets the sandbox read. The state, the secrets' files and the project of
// a build stay hidden, whichever mount would bring them.
Result<> add_read_grants(Layout& layout, const RootfsSources& sources);

// The `hide` patterns for those of the policy's secrets whose files lie in the project.
Strings secret_files_in(const policy::Policy& policy, const std::string& project);

}  // namespace redoubt::rootfs
