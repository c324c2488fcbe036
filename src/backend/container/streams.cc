#include "backend/container/streams.h"

#include <fcntl.h>

#include <cstdlib>

namespace redoubt::backend {
namespace {

Result<Fd> open_terminal(const StreamPlan& plan, const Directory& root, Fd& master) {
  constexpr std::string_view kFailure = "cannot set up the sandbox's terminal";
  master = TRY(root.open_file("dev/pts/ptmx", O_RDWR | O_NOCTTY));
  TRY(check(unlockpt(master.get()), kFailure));
  Fd slave = TRY(own(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), kFailure));
  TRY(check(tcsetattr(slave.get(), TCSANOW, &plan.settings), kFailure));
  TRY(check(ioctl(slave.get(), TIOCSWINSZ, &plan.size), kFailure));
  return slave;
}

Result<Fd> open_pipe(Fd& outer, bool is_input, bool as_socket = false) {
  FdPair ends = TRY(as_socket ? make_socket_pair() : make_pipe());
  outer = std::move(is_input ? ends.second : ends.first);
  return std::move(is_input ? ends.first : ends.second);
}

}  // namespace

Result<Streams> make_streams(const StreamPlan& plan, const Directory& root) {
  Streams streams;
  StreamEnds& outer = streams.outer;
  Fd terminal = plan.has_terminal() ? TRY(open_terminal(plan, root, outer.terminal)) : Fd();
  streams.inner.push_back(TRY(plan.input_is_terminal
                                  ? duplicate(terminal.get())
                                  : open_pipe(outer.input, true, plan.input_is_socket)));
  streams.inner.push_back(
      TRY(plan.output_is_terminal ? duplicate(terminal.get()) : open_pipe(outer.output, false)));
  const int shared = plan.errors_is_terminal ? terminal.get() : streams.inner[1].get();
  streams.inner.push_back(TRY(plan.errors_is_terminal || plan.errors_join_output
                                  ? duplicate(shared)
                                  : open_pipe(outer.errors, false)));
  if (terminal) streams.inner.push_back(std::move(terminal));
  return streams;
}

}  // namespace redoubt::backend
