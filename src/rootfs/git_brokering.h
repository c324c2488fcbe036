#pragma once

#include "secrets/vault.h"

namespace redoubt::rootfs {

// git settings by which git logs in to each host of a brokered token with its placeholder, and uses
// HTTPS for that host's ssh remotes unless a tunnel leads there.
std::string brokered_git_settings(const policy::Policy& policy, const secrets::Vault& vault);

}  // namespace redoubt::rootfs
