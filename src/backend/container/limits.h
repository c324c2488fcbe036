#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "backend/backend.h"
#include "backend/container/cgroup.h"
#include "backend/container/cpu_choice.h"
#include "base/directory.h"

namespace redoubt::backend {

// Puts the init under the limits, and fails for a limit that nothing on this system can enforce.
Result<LimitMechanisms> enforce_limits(const LaunchPlan& plan, pid_t init, Cgroups& cgroups,
                                       CpuChoice& cpus);

// For the watchdog: the disk space of files that are deleted but still open.
uint64_t disk_in_deleted_files(pid_t init);

// For the watchdog: what the sandbox's processes and its in-memory files take. Shared pages are
// costly to apportion, so that is done only where the plain sum is above `limit`. `segments` is the
// sandbox's /proc/sysvipc/shm.
uint64_t memory_in_use(const LaunchPlan& plan, pid_t init, const Directory& root,
                       const Fd& segments, uint64_t limit);

}  // namespace redoubt::backend
