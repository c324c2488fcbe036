#include "backend/init/job_table.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/init/runner.h"
#include "base/file.h"

namespace redoubt::backend {
namespace {

using namespace init_protocol;

constexpr const char* kChildrenFile = "/proc/1/task/1/children";

}  // namespace

Result<JobTable> JobTable::create(ipc::Channel& supervisor, bool has_main_command) {
  JobTable table(supervisor, TRY(make_socket_pair()));
  rlimit locks{};
  if (has_main_command && getrlimit(RLIMIT_LOCKS, &locks) == 0)
    table.job_mark_ = std::min<rlim_t>(locks.rlim_max, INT32_MAX) / 2;
  return table;
}

Result<> JobTable::start(const StartJob& request) {
  for (Fd& stream : supervisor_->take_descriptors()) streams_.push_back(std::move(stream));
  std::vector<Fd> streams(request.start.has_terminal ? 4 : 3);
  if (streams_.size() < streams.size() || request.start.command.empty())
    return fail("a job has come without its streams or its command");
  for (Fd& stream : streams) {
    stream = std::move(streams_.front());
    streams_.pop_front();
  }
  const auto runner = access(kChildrenFile, R_OK) == 0
                          ? start_runner(request, streams, runners_end_.get(), job_mark_)
                          : fail("that needs a kernel that was built with CONFIG_PROC_CHILDREN");
  if (!runner)
    return supervisor_->send(JobEnded{.job = request.job, .failure = runner.error().message});
  jobs_[request.job].runner = *runner;
  return {};
}

void JobTable::steer(const SteerJob& request) {
  const auto found = jobs_.find(request.job);
  if (found == jobs_.end() || found->second.runner == 0) return;
  Job& job = found->second;
  const bool kills = request.order == SteerJob::Order::kKill;
  job.is_doomed = job.is_doomed || kills || request.order == SteerJob::Order::kTerminate;
  if (kills || (job.is_doomed && job.ending)) {
    kill(job.runner, SIGKILL);
  } else {
    steer_runner(job.runner, request);
  }
}

JobTable::Job* JobTable::job_of(pid_t runner) {
  for (auto& [id, job] : jobs_) {
    if (job.runner == runner) return &job;
  }
  return nullptr;
}

void JobTable::take_status(pid_t child, int status) {
  Job* job = job_of(child);
  if (job == nullptr) return;
  if (WIFSTOPPED(status)) {
    kill(child, SIGCONT);
  } else {
    job->runner = 0;
    is_sweeping_ = is_sweeping_ || status != 0;
  }
}

// From /proc, since prlimit cannot ask a process of another user.
bool JobTable::is_of_a_job(pid_t process) const {
  if (!job_mark_) return true;
  for (const std::string& line :
       split(read_file(concat("/proc/", process, "/limits")).value_or(""), '\n')) {
    // "Max file locks", the soft limit, the hard one, and "locks".
    const Strings words = split(line, ' ');
    if (words.size() == 6 && words[2] == "locks")
      return parse_unsigned(words[4]).value_or(RLIM_INFINITY) <= *job_mark_;
  }
  return false;
}

Result<> JobTable::take_report(const ipc::Frame& frame) {
  if (frame.type == JobStopped::kType)
    return supervisor_->send(TRY(ipc::decode<JobStopped>(frame)));
  const JobEnded ending = TRY(ipc::decode<JobEnded>(frame));
  const auto found = jobs_.find(ending.job);
  if (found == jobs_.end()) return {};
  Job& job = found->second;
  job.ending = ending;
  if (job.is_doomed && job.runner != 0) kill(job.runner, SIGKILL);
  job.is_reported = !job.is_doomed;
  return job.is_reported ? supervisor_->send(ending) : Result<>();
}

// Zombies count too, until they are reaped: their children may not have been listed yet.
Result<bool> JobTable::kill_strays() {
  bool found = false;
  for (const std::string& word : split(TRY(read_file(kChildrenFile)), ' ')) {
    const auto child = static_cast<pid_t>(parse_unsigned(word).value_or(0));
    if (child == 0 || job_of(child) != nullptr || !is_of_a_job(child)) continue;
    // A signal to the whole process group cannot be outrun by fork.
    if (const pid_t group = getpgid(child); group > 1) kill(-group, SIGKILL);
    kill(child, SIGKILL);
    found = true;
  }
  return found;
}

Result<> JobTable::tend() {
  while (wait_for(reports_.fd(), POLLIN, 0)) {
    for (const ipc::Frame& frame : TRY(reports_.receive_ready())) TRY(take_report(frame));
  }
  if (is_sweeping_) is_sweeping_ = TRY(kill_strays());
  if (is_sweeping_) return {};
  for (const auto& [id, job] : jobs_) {
    if (job.runner != 0 || job.is_reported) continue;
    TRY(supervisor_->send(job.ending.value_or(JobEnded{id, {.status = 128 + SIGKILL}})));
  }
  std::erase_if(jobs_, [](const auto& entry) { return entry.second.runner == 0; });
  return {};
}

}  // namespace redoubt::backend
