#pragma once

#include <sys/resource.h>

#include "base/fd.h"
#include "ipc/job_messages.h"

namespace redoubt::backend {

// Forks a job's runner, which is to the job what the init is to the command of a run: the session
// leader and child subreaper, so that all the job's processes stay beneath it. It tells `reports`
// what becomes of the first process, and exits after the last. `most_locks` is the job's
// RLIMIT_LOCKS; see JobTable.
Result<pid_t> start_runner(const init_protocol::StartJob& request, const std::vector<Fd>& streams,
                           int reports, std::optional<rlim_t> most_locks);

// For all orders but kKill.
void steer_runner(pid_t runner, const init_protocol::SteerJob& request);

}  // namespace redoubt::backend
