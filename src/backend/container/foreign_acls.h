#pragma once

#include <string>

#include "backend/container/watched_calls.h"
#include "backend/launch_plan.h"

// In a user namespace, an ACL entry for an unmapped user or group reads as id -1, and the kernel
// refuses to set that. So `cp -a` would fail on a file whose ACL names another of the host's users.
namespace redoubt::backend {

// Returns the value of an ACL attribute, with each such entry naming `own` and granting nothing.
std::string without_foreign_entries(std::string acl, Identity own);

// Does that in the caller's memory, if the call sets an ACL. The kernel still checks the result.
void mend_acl(const WatchedCall& call, const CallListener& listener, Identity own);

}  // namespace redoubt::backend
