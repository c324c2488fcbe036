#include "base/event_loop.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include <boost/asio/basic_socket.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/fd.h"

namespace redoubt {
// Named, since EventLoop::State has members of these types.
namespace event_loop_detail {

namespace asio = boost::asio;
using AsioExecutor = asio::io_context::executor_type;

// A descriptor of any kind, on which Asio only waits: it neither closes it nor changes its flags.
class BorrowedFd : public asio::basic_socket<asio::generic::stream_protocol, AsioExecutor> {
 public:
  BorrowedFd(asio::io_context& context, int fd) : basic_socket(context.get_executor()) {
    boost::system::error_code reported_by_the_first_wait;
    ignore_failure(assign({AF_UNSPEC, 0}, fd, reported_by_the_first_wait));
    // Otherwise async_wait sets O_NONBLOCK, also for every other process that shares the file, such
    // as the user's shell. Boost 1.81 has no public way to prevent that.
    impl_.get_implementation().state_ |= asio::detail::socket_ops::internal_non_blocking;
  }
  BorrowedFd(const BorrowedFd&) = delete;
  BorrowedFd& operator=(const BorrowedFd&) = delete;
  ~BorrowedFd() {
    boost::system::error_code never_assigned;
    release(never_assigned);
  }
};

struct FdWatch {
  FdWatch(asio::io_context& context, int number) : fd(number), borrowed(context, number) {}

  int fd;
  BorrowedFd borrowed;
  EventLoop::Handler handler;
  short events = 0;
  int awaited = 0;          // the events for which a wait is pending
  bool is_refused = false;  // by epoll, as regular files and /dev/null are
  bool has_woken = false;
};

// Asio's epoll is edge-triggered, but each new wait reports a descriptor that is ready already.
void await_event(const std::shared_ptr<FdWatch>& watch, int event, BorrowedFd::wait_type type) {
  if ((watch->awaited & event) != 0) return;
  watch->awaited |= event;
  watch->borrowed.async_wait(
      type, [weak = std::weak_ptr(watch), event](const boost::system::error_code& error) {
        const auto woken = weak.lock();
        if (!woken) return;
        woken->awaited &= ~event;
        woken->is_refused = error.failed();
        woken->has_woken = true;
      });
}

void await_events(const std::shared_ptr<FdWatch>& watch) {
  if (watch->is_refused) {
    watch->has_woken = wait_for(watch->fd, watch->events, 0);
    return;
  }
  if ((watch->events & POLLIN) != 0) await_event(watch, POLLIN, BorrowedFd::wait_read);
  if ((watch->events & POLLOUT) != 0) await_event(watch, POLLOUT, BorrowedFd::wait_write);
  if (watch->events == 0) await_event(watch, POLLERR, BorrowedFd::wait_error);
}

}  // namespace event_loop_detail

using event_loop_detail::AsioExecutor;
using event_loop_detail::FdWatch;
namespace asio = boost::asio;

// Asio's completions only take note. `turn` calls the handlers, so that one may call `turn` itself.
struct EventLoop::State {
  bool has_work() const {
    return !due.empty() ||
           std::ranges::any_of(watches, [](const auto& entry) { return entry.second->has_woken; });
  }

  // Before the context, since destroying a timer's handler may forget a descriptor.
  std::map<int, std::shared_ptr<FdWatch>> watches;
  std::deque<Handler> due;
  asio::io_context context{1};
  asio::executor_work_guard<AsioExecutor> keeps_running{context.get_executor()};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() {
  while (!state_->watches.empty()) forget(state_->watches.begin()->first);
}

void EventLoop::watch(int fd, Handler handler, short events) {
  // The number may now be another file's, so epoll is told anew.
  forget(fd);
  auto added = std::make_shared<FdWatch>(state_->context, fd);
  added->handler = std::move(handler);
  added->events = events;
  state_->watches[fd] = std::move(added);
}

void EventLoop::forget(int fd) {
  // Taken out first, since destroying its handler may call the loop.
  const auto forgotten = state_->watches.extract(fd);
}

void EventLoop::after(int64_t milliseconds, Handler handler) {
  // Longer would overflow the clock's nanoseconds.
  constexpr int64_t kCenturyMs = int64_t{100} * 365 * 24 * 3600 * 1000;
  auto timer = std::make_shared<asio::steady_timer>(
      state_->context, std::chrono::milliseconds(std::min(milliseconds, kCenturyMs)));
  timer->async_wait([timer, &due = state_->due, handler = std::move(handler)](
                        const boost::system::error_code& /*never_cancelled*/) mutable {
    due.push_back(std::move(handler));
  });
}

void EventLoop::turn() {
  State& state = *state_;
  for (const auto& [fd, watched] : state.watches) await_events(watched);
  while (!state.has_work()) state.context.run_one();
  state.context.poll();

  std::vector<std::weak_ptr<FdWatch>> woken;
  for (const auto& [fd, watched] : state.watches) {
    if (std::exchange(watched->has_woken, false)) woken.push_back(watched);
  }
  for (const std::weak_ptr<FdWatch>& weak : woken) {
    auto watched = weak.lock();
    // An earlier handler may have read all, and many of the descriptors would then block.
    if (!watched || !wait_for(watched->fd, watched->events, 0)) continue;
    const Handler handler = std::exchange(watched, nullptr)->handler;
    handler();
  }
  while (!state.due.empty()) {
    const Handler handler = std::move(state.due.front());
    state.due.pop_front();
    handler();
  }
}

}  // namespace redoubt
