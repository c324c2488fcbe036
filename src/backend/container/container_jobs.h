#pragma once

#include <deque>

#include "backend/container/cgroup.h"
#include "backend/container/streams.h"
#include "backend/job_host.h"
#include "ipc/channel.h"

namespace redoubt::backend {

class ContainerJobs final : public JobHost {
 public:
  struct Parts {
    ipc::Channel& channel;
    const Directory& root;
    const LaunchPlan& plan;
    const Cgroups& cgroups;
    pid_t init;
    // False while the sandbox is frozen, or the init may be waiting for us and so not reading.
    std::function<bool()> init_is_free;
  };
  explicit ContainerJobs(Parts parts) : parts_(std::move(parts)) {}

  void watch_jobs(JobEvents events) override { events_ = std::move(events); }
  Result<StreamEnds> start_job(const init_protocol::StartJob& job,
                               const StreamPlan& streams) override;
  void steer_job(const init_protocol::SteerJob& order) override;
  uint64_t memory_kills() const override { return parts_.cgroups.memory_kills() + own_kills_; }
  bool kill_largest_process() override;

  // False where the init's message is not about a job.
  Result<bool> take(const ipc::Frame& frame) const;
  void send_waiting();

 private:
  struct Waiting {
    std::optional<init_protocol::StartJob> job;
    std::vector<Fd> streams;
    init_protocol::SteerJob order;  // where there is no job
  };

  Parts parts_;
  JobEvents events_;
  std::deque<Waiting> waiting_;
  uint64_t own_kills_ = 0;
};

}  // namespace redoubt::backend
