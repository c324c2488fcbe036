#pragma once

#include "image/store.h"
#include "rootfs/system_files.h"
#include "secrets/vault.h"
#include "store/host.h"

namespace redoubt::rootfs {

// The environment inside: the image's variables, a short list of the host's, then the
// policy's, then placeholders.
Environment sandbox_environment(const store::Host& host, const Account& account,
                                const policy::Policy& policy, const secrets::Vault& vault,
                                const std::optional<image::Image>& image);

}  // namespace redoubt::rootfs
