#pragma once

#include "policy/policy.h"
#include "store/stored_sandbox.h"

// redoubt reads and writes some paths of a home without a mount: the settings that a policy puts
// there, and the conversations and memory that are kept. No frozen copy may have those.
namespace redoubt::store {

// Before a run: thaws the home if a frozen copy from under another policy has one of this one's.
Result<> claim_home_paths(const StoredSandbox& sandbox, const policy::Policy& policy);

// Those paths, or above one whatever hides the layers beneath. `home` is the sandbox's own layer.
Result<workspace::PathSet> unshared_home_paths(const Directory& sandbox, const Directory& home);

// Whether a frozen copy of the home has anything at one of these paths, or hides one.
Result<bool> has_frozen_in_home(const Directory& sandbox, const Strings& paths);

}  // namespace redoubt::store
