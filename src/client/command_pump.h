#pragma once

#include <array>
#include <functional>

#include "base/event_loop.h"
#include "client/execution.h"

// Moves a command's input and output, and follows it to its end, for every front end. Timeouts are
// not here: the supervisor enforces them, so that they apply while a client is stalled.
namespace redoubt::client {

// Receives one output stream. While `write` blocks nothing more is read, so the command has to
// wait for a slow reader. If `write` fails, the command is killed.
struct OutputSink {
  std::function<Result<>(std::string_view bytes)> write;  // empty: the bytes are discarded
  std::function<void()> on_end;  // not called while a background process keeps the stream open
};

struct CommandIo {
  std::string_view input;  // must outlive the pump
  bool keeps_input_open = false;
  OutputSink output;  // also gets what the command's terminal shows
  OutputSink errors;
  // No input is waiting any more: it has been written, or the command has closed its input.
  std::function<void()> on_input_sent;
  std::function<void(int signal)> on_stopped;
};

// Works on the caller's event loop. A stream that has been moved out of the execution, as to the
// terminal relay, is left alone.
class CommandPump {
 public:
  // No callback is called before the loop turns.
  CommandPump(EventLoop& loop, Execution& execution, CommandIo io);
  CommandPump(const CommandPump&) = delete;
  CommandPump& operator=(const CommandPump&) = delete;
  ~CommandPump() { stop_watching(); }

  // Kills the command, and makes this error the result.
  void abandon(const Error& error);
  // Passes on the output that can be read now, and stops. The pump does so itself when the command
  // ends.
  void finish();
  // Set after the last call of a sink: the command's outcome, or why it was abandoned.
  const std::optional<Result<ExecOutcome>>& result() const { return result_; }

 private:
  struct Output {
    int fd;  // -1 once it is no longer read
    const OutputSink& sink;
  };
  size_t read_once(Output& output);
  void stop_reading(Output& output);
  void start_writing();
  void write_once();
  void stop_writing();
  void take_events();
  void stop_watching();

  EventLoop& loop_;
  Execution& execution_;
  CommandIo io_;
  std::array<Output, 3> outputs_;
  std::string_view unsent_;  // the rest of `io_.input`
  bool is_writing_ = false;
  bool is_stopped_ = false;
  std::optional<Result<ExecOutcome>> result_;
};

// How often a blocked call checks that its caller still wants the result.
constexpr int kCallerCheckMs = 200;

// Pumps on this thread until the command has ended. If `check_caller` fails, it is abandoned.
Result<ExecOutcome> pump_to_end(Execution& execution, CommandIo io,
                                const std::function<Result<>()>& check_caller = {});

}  // namespace redoubt::client
