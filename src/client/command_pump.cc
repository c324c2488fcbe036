#include "client/command_pump.h"

#include <unistd.h>

#include <stdexcept>

namespace redoubt::client {
namespace {

// Output beyond what a pipe can hold was written after the command ended, by a process that it left
// in the background and that may never stop.
constexpr size_t kMostOutputAfterEnd = 2 * kMiB;

Result<ExecOutcome> pump_on_own_loop(Execution& execution, CommandIo io,
                                     const std::function<Result<>()>& check_caller) {
  EventLoop loop;
  CommandPump pump(loop, execution, std::move(io));
  std::function<void()> check_again = [&] {
    if (pump.result()) return;
    if (const Result<> checked = check_caller(); !checked) return pump.abandon(checked.error());
    loop.after(kCallerCheckMs, check_again);
  };
  if (check_caller) loop.after(kCallerCheckMs, check_again);
  while (true) {
    if (const auto& result = pump.result()) return *result;
    loop.turn();
  }
}

}  // namespace

CommandPump::CommandPump(EventLoop& loop, Execution& execution, CommandIo io)
    : loop_(loop),
      execution_(execution),
      io_(std::move(io)),
      outputs_{{{execution.streams().terminal.get(), io_.output},
                {execution.streams().output.get(), io_.output},
                {execution.streams().errors.get(), io_.errors}}},
      unsent_(io_.input) {
  loop_.watch(execution_.fd(), [this] { take_events(); });
  for (Output& output : outputs_) {
    if (output.fd >= 0) loop_.watch(output.fd, [this, ready = &output] { read_once(*ready); });
  }
  Execution::Streams& streams = execution_.streams();
  if (!streams.input && streams.terminal) {
    // The loop has one handler for each descriptor, so writing needs a descriptor of its own.
    auto keys = duplicate(streams.terminal.get());
    if (keys) {
      streams.input = std::move(*keys);
    } else {
      abandon(keys.error());
    }
  }
  if (streams.input && !is_stopped_) start_writing();
}

// Returns the number of bytes read.
size_t CommandPump::read_once(Output& output) {
  if (output.fd < 0) return 0;
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(output.fd, buffer.data(), buffer.size()));
  if (count < 0 && errno == EAGAIN) return 0;
  // A pipe ends with 0, and a terminal with EIO.
  if (count <= 0) {
    stop_reading(output);
    if (output.sink.on_end) output.sink.on_end();
    return 0;
  }
  const std::string_view bytes(buffer.data(), static_cast<size_t>(count));
  if (output.sink.write) {
    if (const Result<> written = output.sink.write(bytes); !written) abandon(written.error());
  }
  return bytes.size();
}

void CommandPump::stop_reading(Output& output) {
  if (output.fd >= 0) loop_.forget(std::exchange(output.fd, -1));
}

void CommandPump::start_writing() {
  if (std::exchange(is_writing_, true)) return;
  loop_.watch(execution_.streams().input.get(), [this] { write_once(); }, POLLOUT);
}

void CommandPump::write_once() {
  Fd& input = execution_.streams().input;
  const ssize_t count = unsent_.empty() ? 0 : write(input.get(), unsent_.data(), unsent_.size());
  const bool is_broken = count < 0 && errno != EAGAIN && errno != EINTR;
  if (count > 0) unsent_.remove_prefix(static_cast<size_t>(count));
  if (!unsent_.empty() && !is_broken) return start_writing();
  stop_writing();
  if (is_broken || !io_.keeps_input_open) input.close();
  if (io_.on_input_sent) io_.on_input_sent();
}

// After this the pump leaves the input's descriptor alone.
void CommandPump::stop_writing() {
  if (std::exchange(is_writing_, false)) loop_.forget(execution_.streams().input.get());
  unsent_ = {};
}

void CommandPump::take_events() {
  const int signal = execution_.take_events();
  if (signal != 0 && io_.on_stopped) io_.on_stopped(signal);
  if (execution_.outcome()) finish();
}

void CommandPump::finish() {
  for (Output& output : outputs_) {
    for (size_t total = 0, count = 1; count > 0 && total < kMostOutputAfterEnd; total += count)
      count = read_once(output);
  }
  stop_watching();
  if (const auto& outcome = execution_.outcome(); outcome && !result_) result_.emplace(*outcome);
}

void CommandPump::abandon(const Error& error) {
  if (result_) return;
  execution_.kill();
  stop_watching();
  result_.emplace(Failure(error));
}

void CommandPump::stop_watching() {
  if (std::exchange(is_stopped_, true)) return;
  loop_.forget(execution_.fd());
  for (Output& output : outputs_) stop_reading(output);
  stop_writing();
}

Result<ExecOutcome> pump_to_end(Execution& execution, CommandIo io,
                                const std::function<Result<>()>& check_caller) {
  try {
    return pump_on_own_loop(execution, std::move(io), check_caller);
  } catch (const std::runtime_error& error) {
    // A loop needs descriptors of its own, and a server has to survive running out of them.
    execution.kill();
    return fail(ErrorKind::kOverloaded, concat("cannot follow the command: ", error.what()));
  }
}

}  // namespace redoubt::client
