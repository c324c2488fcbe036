#include "gateway/io/accept.h"

#include <sys/socket.h>

namespace redoubt::gateway {

Task<> accept_connections(Scheduler& scheduler, Fd listener, std::function<void(Fd)> take) {
  constexpr int64_t kPauseMs = 100;
  Waitable waiting(scheduler, std::move(listener));
  while (true) {
    ignore_failure(co_await waiting.readable());
    Fd socket(accept4(waiting.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) {
      take(std::move(socket));
      co_await scheduler.yield();
    } else if (errno == EAGAIN) {
      waiting.note_drained();
    } else if (errno != ECONNABORTED) {
      co_await scheduler.sleep(kPauseMs);
    }
  }
}

}  // namespace redoubt::gateway
