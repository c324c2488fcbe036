#pragma once

#include "backend/backend.h"
#include "client/types.h"
#include "control/live_messages.h"
#include "ipc/channel.h"

namespace redoubt::client {

// A command that a client has started in a sandbox. If this goes before the command has ended, all
// the processes that it started are killed. A CommandPump moves its input and output.
class Execution {
 public:
  // `supervisor` is a new connection to a control socket.
  static Result<Execution> start(ipc::Channel supervisor, control_protocol::Execute request);

  using Streams = backend::StreamEnds;
  // They do not block. Once the outcome is known, all the command's output can be read; processes
  // that it left in the background may keep the streams open.
  Streams& streams() { return streams_; }

  // These may be called from any thread.
  void signal(int number, bool to_group = false);
  void resume(bool in_foreground);
  // Ends every process that the command has started.
  void kill();
  // Has the command get SIGPIPE at descriptor 1 or 2, once our end is closed too.
  void close_output(int descriptor);

  void resize(uint16_t rows, uint16_t columns);

  // For an event loop: ready when `take_events` has something to take.
  int fd() const { return supervisor_.fd(); }
  // Waits unless `fd` is ready. Gives the signal where the command has been stopped, else 0.
  int take_events();
  const std::optional<ExecOutcome>& outcome() const { return outcome_; }

 private:
  explicit Execution(ipc::Channel supervisor) : supervisor_(std::move(supervisor)) {}

  ipc::Channel supervisor_;
  Streams streams_;
  std::optional<ExecOutcome> outcome_;
};

}  // namespace redoubt::client
