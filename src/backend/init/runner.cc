#include "backend/init/runner.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "backend/init/command.h"
#include "backend/init/file_jobs.h"
#include "base/process.h"
#include "ipc/channel.h"

namespace redoubt::backend {
namespace {

using namespace init_protocol;
using Order = SteerJob::Order;

constexpr int kOrderShift = 8;
// Runners share one channel, on which only a short message is sure to arrive in one piece.
constexpr size_t kLongestFailure = 1000;

void obey(int packed, const Command& command) {
  const auto order = static_cast<Order>(packed >> kOrderShift);
  if (order == Order::kSignal || order == Order::kSignalGroup) {
    command.signal(packed & ((1 << kOrderShift) - 1), order == Order::kSignalGroup);
    return;
  }
  if (order == Order::kTerminate) command.signal(SIGTERM, true);
  command.resume(order == Order::kResumeInForeground);
}

Result<> run_command(const StartJob& request, ipc::Channel& init) {
  const Command command = TRY(Command::start(request.start));
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, SIGRTMIN);
  for (bool has_ended = false;;) {
    siginfo_t info{};
    if (sigwaitinfo(&wanted, &info) == SIGRTMIN && !has_ended)
      obey(info.si_value.sival_int, command);
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (has_ended || child != command.pid()) continue;
      has_ended = !WIFSTOPPED(status);
      TRY(has_ended ? init.send(JobEnded{request.job, {shell_status(status), command.exec_error()}})
                    : init.send(JobStopped{request.job, WSTOPSIG(status)}));
    }
    if (child < 0) return {};
  }
}

// Runs in a process of its own: a path can lead to /proc/self/fd, and must not find the init's
// channel there.
Result<> run_on_files(const StartJob& request, ipc::Channel& init) {
  const pid_t worker = fork();
  TRY(check(worker, "cannot start a process"));
  if (worker == 0) {
    close(kChannelFd);
    _exit(run_file_job(request));
  }
  close_range(STDIN_FILENO, STDERR_FILENO, 0);
  return init.send(JobEnded{request.job, {.status = wait_for_exit(worker)}});
}

int run(const StartJob& request, const std::vector<Fd>& streams, int reports) {
  std::vector<int> descriptors;
  descriptors.reserve(streams.size() + 1);
  for (const Fd& stream : streams) descriptors.push_back(stream.get());
  descriptors.insert(descriptors.begin() + kChannelFd, reports);
  if (!place_descriptors(descriptors) ||
      close_range(static_cast<unsigned>(descriptors.size()), ~0U, 0) < 0 ||
      close_range(kChannelFd, ~0U, CLOSE_RANGE_CLOEXEC) < 0 || setsid() < 0 ||
      prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
    return 1;
  }
  prctl(PR_SET_NAME, "redoubt-job");
  ipc::Channel init{Fd(kChannelFd)};
  const auto ran =
      request.kind == JobKind::kCommand ? run_command(request, init) : run_on_files(request, init);
  if (ran) return 0;
  ignore_failure(init.send(
      JobEnded{.job = request.job, .failure = ran.error().message.substr(0, kLongestFailure)}));
  return 1;
}

}  // namespace

Result<pid_t> start_runner(const StartJob& request, const std::vector<Fd>& streams, int reports,
                           std::optional<rlim_t> most_locks) {
  // Block all signals across the fork, so that the runner loses no order and no stray signal ends
  // it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t runner = fork();
  if (runner == 0) {
    const rlimit locks{most_locks.value_or(0), most_locks.value_or(0)};
    _exit(most_locks && setrlimit(RLIMIT_LOCKS, &locks) < 0 ? 1 : run(request, streams, reports));
  }
  const auto forked = check(runner, "cannot start a process");
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  TRY(forked);
  return runner;
}

void steer_runner(pid_t runner, const SteerJob& request) {
  const int packed = (static_cast<int>(request.order) << kOrderShift) | (request.signal % NSIG);
  sigqueue(runner, SIGRTMIN, {.sival_int = packed});
}

}  // namespace redoubt::backend
