#pragma once

#include "ipc/job_messages.h"

namespace redoubt::backend {

// Reads, writes or lists files for the supervisor's clients, over descriptors 0 and 1, with no more
// rights than the agent has. Gives the exit status.
int run_file_job(const init_protocol::StartJob& request);

}  // namespace redoubt::backend
