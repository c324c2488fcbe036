#pragma once

#include <sys/resource.h>

#include <deque>
#include <map>

#include "ipc/channel.h"
#include "ipc/job_messages.h"

namespace redoubt::backend {

// The commands that clients start in a sandbox. Each has a runner process, which the agent can
// kill. Its descendants are then reparented to the init, which kills every process of a job that
// has no runner. That is also how a whole job is ended.
class JobTable {
 public:
  static Result<JobTable> create(ipc::Channel& supervisor, bool has_main_command);

  // Readable when a runner has sent a report.
  int reports_fd() const { return reports_.fd(); }
  Result<> start(const init_protocol::StartJob& request);
  void steer(const init_protocol::SteerJob& request);
  // What waitpid has said of one of the init's children.
  void take_status(pid_t child, int status);
  // Forwards the runners' reports, and kills the processes that have lost their runner.
  Result<> tend();
  // Whether `tend` has to be called again soon, even if nothing happens.
  bool is_sweeping() const { return is_sweeping_; }
  bool is_empty() const { return jobs_.empty() && !is_sweeping_; }

 private:
  struct Job {
    pid_t runner = 0;  // 0 once it has been reaped
    bool is_doomed = false;
    bool is_reported = false;
    std::optional<init_protocol::JobEnded> ending;
  };

  JobTable(ipc::Channel& supervisor, FdPair reports)
      : supervisor_(&supervisor),
        reports_(std::move(reports.first)),
        runners_end_(std::move(reports.second)) {}

  Result<> take_report(const ipc::Frame& frame);
  Result<bool> kill_strays();
  bool is_of_a_job(pid_t process) const;
  Job* job_of(pid_t runner);

  ipc::Channel* supervisor_;
  ipc::Channel reports_;
  Fd runners_end_;
  std::deque<Fd> streams_;  // those of jobs whose requests have yet to be read
  std::map<uint64_t, Job> jobs_;
  bool is_sweeping_ = false;
  // The main command's orphans are reparented to the init too, and must live. To tell the two
  // apart, the processes of jobs get this lower hard RLIMIT_LOCKS, which the kernel ignores and
  // they cannot raise.
  std::optional<rlim_t> job_mark_;
};

}  // namespace redoubt::backend
