#pragma once

#include <sys/types.h>

#include "backend/launch_plan.h"
#include "base/fd.h"

namespace redoubt::backend {

struct Child {
  pid_t pid = -1;  // 0 in the child itself
  Fd handle;       // a pidfd
};

// Like fork, into a new user namespace and these others. The caller must have one thread.
Result<Child> fork_into_namespaces(unsigned long others);

// Checks the result of a clone or unshare. `kind` is the namespace's, as in "network".
Result<> check_new_namespace(long status, std::string_view kind);

// Called by the parent: writes the child's uid_map and gid_map, with one id in each.
Result<> map_identity(pid_t child, Identity inside, Identity on_host);
// In the child, once mapped. It keeps its capabilities in the new namespace.
Result<> assume_identity(const LaunchPlan& plan);

// Who the sandbox is inside, and on the host. Root's sandboxes get a host id that no account
// has, chosen by `seed`.
Identity identity_inside();
Result<Identity> identity_on_host(uint32_t seed);

// Why the kernel would refuse a user namespace, or the capabilities in one, and what to do.
Error explain_namespace_failure(Error error);
// Likewise for the sandbox's seccomp filter.
Error explain_filter_failure(Error error);

}  // namespace redoubt::backend
