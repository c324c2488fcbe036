#include "backend/container/container_jobs.h"

#include <unistd.h>

#include <csignal>

#include "backend/container/process_table.h"

namespace redoubt::backend {

using namespace init_protocol;

Result<StreamEnds> ContainerJobs::start_job(const StartJob& job, const StreamPlan& streams) {
  Streams made = TRY(make_streams(streams, parts_.root));
  std::vector<Fd>& inner = made.inner;
  // Without this the job could not reopen its streams, as /dev/stdout for example.
  for (size_t i = 0; parts_.plan.runs_as_another_user && i < inner.size(); ++i) {
    TRY(check(fchown(inner[i].get(), parts_.plan.on_host.uid, parts_.plan.on_host.gid),
              "cannot hand over a stream"));
  }
  waiting_.push_back({.job = job, .streams = std::move(inner)});
  send_waiting();
  return std::move(made.outer);
}

void ContainerJobs::steer_job(const SteerJob& order) {
  waiting_.push_back({.order = order});
  send_waiting();
}

// A failed send means that the init has exited, which the next read reports.
void ContainerJobs::send_waiting() {
  for (; !waiting_.empty() && parts_.init_is_free(); waiting_.pop_front()) {
    const Waiting& next = waiting_.front();
    std::vector<int> streams;
    streams.reserve(next.streams.size());
    for (const Fd& stream : next.streams) streams.push_back(stream.get());
    ignore_failure(next.job ? parts_.channel.send(*next.job, streams)
                            : parts_.channel.send(next.order));
  }
}

Result<bool> ContainerJobs::take(const ipc::Frame& frame) const {
  if (frame.type == JobStopped::kType) events_.on_stopped(TRY(ipc::decode<JobStopped>(frame)));
  if (frame.type == JobEnded::kType) events_.on_ended(TRY(ipc::decode<JobEnded>(frame)));
  return frame.type == JobStopped::kType || frame.type == JobEnded::kType;
}

bool ContainerJobs::kill_largest_process() {
  pid_t largest = 0;
  uint64_t most = 0;
  for (const Task& task : tasks_beneath(parts_.init)) {
    const std::string status = process_file(task.thread, "status");
    const uint64_t size = process_field(status, "RssAnon") + process_field(status, "RssShmem") +
                          process_field(status, "VmSwap");
    if (size <= most) continue;
    most = size;
    largest = task.process;
  }
  if (largest == 0 || kill(largest, SIGKILL) < 0) return false;
  ++own_kills_;
  return true;
}

}  // namespace redoubt::backend
