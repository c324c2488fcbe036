#pragma once

#include "base/process.h"
#include "image/store.h"
#include "rootfs/image_accounts.h"
#include "rootfs/layout.h"
#include "store/stored_sandbox.h"

// What differs in the filesystem of a --root sandbox, which administers its own system.
namespace redoubt::rootfs {

// Checks `user` against the image, and sets the fields that make a new record a root sandbox's.
// With `user_owns_files` that account gets the project and the home, and otherwise root does.
Result<> describe_root(store::SandboxRecord& record, const image::Image& image,
                       const std::string& user, bool user_owns_files);

// The sandbox's user, with the groups that earlier runs have left it in.
Result<ImageAccount> find_root_account(const store::StoredSandbox& sandbox,
                                       const image::Image& image);

// Before the first run: opens the home and /workspace to the sandbox's other users, as an image's
// would be. Before a later one: takes back the directories that redoubt itself has to change, which
// root may have given to others, and removes the overlays' work directories.
Result<> ready_root_directories(const store::StoredSandbox& sandbox, const image::Image& image,
                                backend::Identity on_host);

// Has sudo and login shells keep the variables by which programs trust the gateway.
void keep_trust_variables(Layout& layout, const Environment& environment);

}  // namespace redoubt::rootfs
