#include "terminal/stalled_output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"

namespace redoubt::terminal {

bool discard_if_stalled(int stream) {
  if (stream < 0 || wait_for(stream, POLLOUT, 0)) return false;
  const auto null = open_file("/dev/null", O_WRONLY);
  return null && dup2(null->get(), stream) == stream;
}

void interrupt_write(std::thread& thread) {
  // Nothing else uses SIGURG, and by default it is ignored.
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) {};
  sigaction(SIGURG, &action, nullptr);
  if (thread.joinable()) pthread_kill(thread.native_handle(), SIGURG);
}

}  // namespace redoubt::terminal
