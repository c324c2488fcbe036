// The init is process 1 of a sandbox. It is a small static program of its own, so that nothing of
// the supervisor's memory comes inside, and it has no more privilege than the agent. It starts the
// main command if there is one, and any jobs beside it, reaps orphans and relays signals. When the
// main command ends, or a sandbox without one is told to, it kills what is left and reports. When
// the supervisor goes away it exits, and the kernel kills the rest.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "backend/init/command.h"
#include "backend/init/copy_up.h"
#include "backend/init/job_table.h"
#include "base/process.h"
#include "confine/capabilities.h"
#include "ipc/channel.h"
#include "ipc/init_messages.h"

namespace redoubt::backend {
namespace {

using namespace init_protocol;

// The kernel delivers to process 1 only the signals that it handles, and it handles only SIGCHLD.
Result<Fd> watch_children() {
  reset_signals();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return own(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for children");
}

Result<> copy_up(const ipc::Frame& frame, ipc::Channel& supervisor) {
  const CopyUp request = TRY(ipc::decode<CopyUp>(frame));
  // If this fails the rename gets EXDEV, which is what it would have got anyway.
  for (const std::string& path : request.directories) ignore_failure(make_renameable(path));
  return supervisor.send(CopyUp{.call = request.call});
}

void end_all_others() {
  while (kill(-1, SIGKILL), waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) {
  }
}

class Init {
 public:
  Init(ipc::Channel& supervisor, std::optional<Command> command, JobTable jobs)
      : supervisor_(supervisor), command_(std::move(command)), jobs_(std::move(jobs)) {}

  Result<> run(const Fd& children) {
    for (const ipc::Frame& frame : TRY(supervisor_.buffered_frames())) TRY(obey(frame));
    while (!status_ && (!is_ending_ || !jobs_.is_empty())) {
      std::array<pollfd, 3> waits{{{.fd = supervisor_.fd(), .events = POLLIN},
                                   {.fd = children.get(), .events = POLLIN},
                                   {.fd = jobs_.reports_fd(), .events = POLLIN}}};
      poll(waits.data(), waits.size(), jobs_.is_sweeping() ? 1 : -1);
      if (waits[0].revents != 0) {
        for (const ipc::Frame& frame : TRY(supervisor_.receive_ready())) TRY(obey(frame));
      }
      signalfd_siginfo info{};
      if (waits[1].revents != 0) ignore_failure(read(children.get(), &info, sizeof info));
      TRY(reap());
      TRY(jobs_.tend());
    }
    end_all_others();
    return supervisor_.send(Exited{.status = shell_status(status_.value_or(0)),
                                   .exec_error = command_ ? command_->exec_error() : 0});
  }

 private:
  Result<> obey(const ipc::Frame& frame) {
    if (frame.type == StartJob::kType) return jobs_.start(TRY(ipc::decode<StartJob>(frame)));
    if (frame.type == SteerJob::kType) {
      jobs_.steer(TRY(ipc::decode<SteerJob>(frame)));
    } else if (frame.type == Signal::kType) {
      relay(TRY(ipc::decode<Signal>(frame)));
    } else if (frame.type == Resume::kType && command_) {
      command_->resume(TRY(ipc::decode<Resume>(frame)).in_foreground);
    } else {
      TRY(copy_up(frame, supervisor_));
    }
    return {};
  }

  void relay(const Signal& signal) {
    if (command_) return command_->signal(signal.number, signal.to_group);
    is_ending_ = true;
    kill(-1, signal.number);
    kill(-1, SIGCONT);
  }

  Result<> reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (!command_ || child != command_->pid()) {
        jobs_.take_status(child, status);
      } else if (WIFSTOPPED(status)) {
        TRY(supervisor_.send(Stopped{.signal = WSTOPSIG(status)}));
      } else {
        status_ = status;
        break;
      }
    }
    return {};
  }

  ipc::Channel& supervisor_;
  std::optional<Command> command_;
  JobTable jobs_;
  std::optional<int> status_;  // the main command's wait status, once it has ended
  bool is_ending_ = false;
};

Result<> serve(ipc::Channel& supervisor) {
  TRY(confine::hide_memory());
  prctl(PR_SET_NAME, "redoubt-init");
  TRY(check(close_range(kChannelFd, ~0U, CLOSE_RANGE_CLOEXEC), "cannot guard descriptors"));
  const Fd children = TRY(watch_children());
  const Start start = TRY(supervisor.receive<Start>());
  std::optional<Command> command;
  if (!start.command.empty()) command = TRY(Command::start(start));
  if (!command) close_range(STDIN_FILENO, STDERR_FILENO, 0);
  JobTable jobs = TRY(JobTable::create(supervisor, command.has_value()));
  return Init(supervisor, std::move(command), std::move(jobs)).run(children);
}

}  // namespace
}  // namespace redoubt::backend

int main() {
  // Anywhere else, kill(-1) would end all of the user's processes.
  if (getpid() != 1) return 125;
  redoubt::ipc::Channel supervisor{redoubt::Fd(redoubt::init_protocol::kChannelFd)};
  const auto served = redoubt::backend::serve(supervisor);
  if (!served) redoubt::ignore_failure(supervisor.send(redoubt::ipc::Failed::from(served.error())));
  // The mounts exist as long as the init does, so it waits for the supervisor to hang up. Their
  // directories can then be removed without waiting for the disk, and the kernel unmounts them
  // afterwards.
  if (served) redoubt::wait_for(supervisor.fd(), POLLRDHUP, -1);
  return served ? 0 : 125;
}
