#pragma once

#include <functional>

#include "backend/backend.h"
#include "ipc/job_messages.h"

namespace redoubt::backend {

struct JobEvents {
  std::function<void(const init_protocol::JobStopped&)> on_stopped;
  // Called only once all that the job's first process wrote can be read from the StreamEnds.
  std::function<void(const init_protocol::JobEnded&)> on_ended;
};

// The side of a back end that runs commands side by side, and beside the sandbox's main one.
// The init takes each job's streams as descriptors, so a back end that cannot pass those has its
// own agent next to the init make them, and carries their bytes.
class JobHost {
 public:
  JobHost() = default;
  JobHost(const JobHost&) = delete;
  JobHost& operator=(const JobHost&) = delete;
  virtual ~JobHost() = default;

  virtual void watch_jobs(JobEvents events) = 0;
  // The ends are passed on to another process of the host's, which sets a terminal's size on its
  // end and then has SIGWINCH sent. While the sandbox is frozen the job waits.
  virtual Result<StreamEnds> start_job(const init_protocol::StartJob& job,
                                       const StreamPlan& streams) = 0;
  virtual void steer_job(const init_protocol::SteerJob& order) = 0;

  // How many processes have been killed for want of memory so far.
  virtual uint64_t memory_kills() const = 0;
  // The watchdog's equivalent of a cgroup's OOM killer. False where there is no process to kill.
  virtual bool kill_largest_process() = 0;
};

}  // namespace redoubt::backend
