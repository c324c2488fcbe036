#include "client/execution.h"

#include <sys/ioctl.h>

#include <csignal>

#include "control/control_socket.h"

namespace redoubt::client {

using namespace control_protocol;
using init_protocol::JobStopped;
using init_protocol::SteerJob;

Result<Execution> Execution::start(ipc::Channel supervisor, Execute request) {
  const backend::StreamPlan& plan = request.request.streams;
  request.streams.assign(reinterpret_cast<const char*>(&plan), sizeof plan);
  Execution execution(std::move(supervisor));
  TRY(execution.supervisor_.send(request));
  TRY(control::await_answer(execution.fd()));
  // A read stops at a message with descriptors, so no later one is left in the channel's buffer.
  TRY(execution.supervisor_.receive<Started>());
  std::vector<Fd> passed = execution.supervisor_.take_descriptors();
  size_t taken = 0;
  for (Fd* end : execution.streams_.called_for(plan)) {
    if (taken == passed.size()) return fail("a stream of the command was not received");
    *end = std::move(passed[taken++]);
    TRY(set_nonblocking(end->get()));
  }
  return execution;
}

// A failure to send means that the sandbox has ended, which the outcome tells.
void Execution::signal(int number, bool to_group) {
  using enum SteerJob::Order;
  ignore_failure(
      supervisor_.send(SteerJob{.order = to_group ? kSignalGroup : kSignal, .signal = number}));
}

void Execution::resume(bool in_foreground) {
  using enum SteerJob::Order;
  ignore_failure(
      supervisor_.send(SteerJob{.order = in_foreground ? kResumeInForeground : kResume}));
}

void Execution::kill() {
  ignore_failure(supervisor_.send(SteerJob{.order = SteerJob::Order::kKill}));
}

void Execution::close_output(int descriptor) {
  ignore_failure(supervisor_.send(CloseOutput{descriptor}));
}

void Execution::resize(uint16_t rows, uint16_t columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  if (ioctl(streams_.terminal.get(), TIOCSWINSZ, &size) == 0) signal(SIGWINCH, true);
}

int Execution::take_events() {
  if (outcome_) return 0;
  const auto frames = supervisor_.receive_ready();
  if (!frames) {
    outcome_ = {.end = ExecOutcome::End::kSandboxEnded,
                .status = 128 + SIGKILL,
                .message = "the sandbox ended while the command ran: its supervisor has gone"};
    return 0;
  }
  int stopped_by = 0;
  for (const ipc::Frame& frame : *frames) {
    if (frame.type == JobStopped::kType) {
      stopped_by = ipc::decode<JobStopped>(frame).value_or(JobStopped()).signal;
    } else if (const auto ended = ipc::decode<Ended>(frame)) {
      outcome_ = ended->outcome;
    }
  }
  return outcome_ ? 0 : stopped_by;
}

}  // namespace redoubt::client
