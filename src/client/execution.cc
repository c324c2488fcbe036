#include "client/execution.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "control/control_socket.h"

namespace redoubt::client {
namespace {

using namespace control_protocol;
using init_protocol::JobStopped;
using init_protocol::SteerJob;

// More than a pipe can hold is not from before the command ended.
constexpr size_t kMostLeftToRead = 2 * kMiB;

// Gives how much was read, and closes the stream at its end.
size_t pass_on(Fd& stream, int descriptor, const Execution::Sink& sink) {
  if (!stream) return 0;
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(stream.get(), buffer.data(), buffer.size()));
  if (count == 0 || (count < 0 && errno != EAGAIN)) stream.close();
  if (count <= 0) return 0;
  sink(descriptor, {buffer.data(), static_cast<size_t>(count)});
  return count;
}

void feed(int stream, std::string_view& input) {
  const ssize_t count = write(stream, input.data(), input.size());
  if (count >= 0) input.remove_prefix(count);
  if (count < 0 && errno != EAGAIN && errno != EINTR) input = {};
}

}  // namespace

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
    if (taken == passed.size()) return fail("a stream of the command was lost on its way");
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
    outcome_ = {.end = control::ExecOutcome::End::kSandboxEnded,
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

control::ExecOutcome Execution::communicate(std::string_view input, const Sink& sink) {
  const std::array<std::pair<Fd*, int>, 3> outputs = {
      {{&streams_.terminal, 1}, {&streams_.output, 1}, {&streams_.errors, 2}}};
  while (!outcome_) {
    if (input.empty()) streams_.input.close();
    const Fd& keys = streams_.input ? streams_.input : streams_.terminal;
    std::array<pollfd, 5> waits{{{.fd = streams_.terminal.get(), .events = POLLIN},
                                 {.fd = streams_.output.get(), .events = POLLIN},
                                 {.fd = streams_.errors.get(), .events = POLLIN},
                                 {.fd = input.empty() ? -1 : keys.get(), .events = POLLOUT},
                                 {.fd = fd(), .events = POLLIN}}};
    poll(waits.data(), waits.size(), -1);
    if (waits[3].revents != 0) feed(keys.get(), input);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (waits[i].revents != 0) pass_on(*outputs[i].first, outputs[i].second, sink);
    }
    if (waits[4].revents != 0) take_events();
  }
  for (const auto& [stream, descriptor] : outputs) {
    for (size_t total = 0, count = 1; count > 0 && total < kMostLeftToRead; total += count)
      count = pass_on(*stream, descriptor, sink);
  }
  return *outcome_;
}

}  // namespace redoubt::client
