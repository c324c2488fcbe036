#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <memory>

namespace redoubt {

// Waits on descriptors and timers, on one thread. Handlers may add and remove both. A forked child
// shares the loop's epoll instance, so it must neither use the loop nor destroy it.
class EventLoop {
 public:
  using Handler = std::function<void()>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Calls the handler for as long as the descriptor is ready, replacing any earlier one. `events`
  // has POLLIN, POLLOUT, both or neither; a hang-up or an error always counts.
  void watch(int fd, Handler handler, short events = POLLIN);
  void forget(int fd);
  void after(int64_t milliseconds, Handler handler);

  // Waits for something to happen, and handles it.
  void turn();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redoubt
