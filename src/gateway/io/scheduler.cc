#include "gateway/io/scheduler.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <system_error>

#include "base/clock.h"

namespace redoubt::gateway {
namespace {

// A read stops short of a stream's end, of an error and of TCP's urgent mark. No further event
// would announce what lies there.
constexpr uint32_t kStopsReads = EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI;

// A coroutine that nobody awaits, and that frees itself.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached run_detached(Task<> task) {
  co_await std::move(task);
}

// epoll fails only for want of memory or descriptors, and the process cannot go on without it.
int epoll_result(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "epoll");
  return result;
}

}  // namespace

Scheduler::Scheduler() : epoll_(epoll_result(epoll_create1(EPOLL_CLOEXEC))) {}

void Scheduler::start(Task<> task) {
  run_detached(std::move(task));
}

void Scheduler::run() {
  while (true) take_turn();
}

void Scheduler::take_turn() {
  poll_descriptors();
  make_due_calls();
  running_.swap(ready_);
  for (const std::coroutine_handle<> task : running_) task.resume();
  running_.clear();
}

int Scheduler::longest_wait_ms() const {
  if (!ready_.empty()) return 0;
  if (timers_.empty()) return -1;
  return static_cast<int>(
      std::clamp<int64_t>(timers_.begin()->first - steady_clock_ms(), 0, INT_MAX));
}

void Scheduler::poll_descriptors() {
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), longest_wait_ms());
  if (count < 0 && errno == EINTR) return;
  for (const epoll_event& event : std::span(events).first(epoll_result(count))) {
    if (Waitable* waitable = waitables_[event.data.fd]) waitable->take_events(event.events);
  }
}

void Scheduler::make_due_calls() {
  const int64_t now = steady_clock_ms();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    DelayedCall& due = *timers_.begin()->second;
    timers_.erase(std::exchange(due.timer_, timers_.end()));
    const std::function<void()> call = std::move(due.call_);
    call();
  }
}

void Scheduler::wake(WaitList& tasks) {
  for (const std::coroutine_handle<> task : tasks) ready_.push_back(task);
  tasks.clear();
}

Task<> Scheduler::sleep(int64_t milliseconds) {
  Event never(*this);
  co_await never.wait(milliseconds);
}

void Event::set() {
  is_set_ = true;
  scheduler_.wake(waiting_);
}

Task<bool> Event::wait(int64_t timeout_ms) {
  if (!is_set_) {
    std::optional<DelayedCall> timeout;
    if (timeout_ms >= 0)
      timeout.emplace(scheduler_, timeout_ms, [this] { scheduler_.wake(waiting_); });
    co_await WaitIn(waiting_);
  }
  co_return std::exchange(is_set_, false);
}

DelayedCall::DelayedCall(Scheduler& scheduler, int64_t milliseconds, std::function<void()> call)
    : timers_(scheduler.timers_),
      timer_(timers_.emplace(steady_clock_ms() + milliseconds, this)),
      call_(std::move(call)) {}

DelayedCall::~DelayedCall() {
  if (timer_ != timers_.end()) timers_.erase(timer_);
}

Waitable::Waitable(Scheduler& scheduler, Fd fd) : scheduler_(scheduler), fd_(std::move(fd)) {
  ignore_failure(set_nonblocking(fd_.get()));
  epoll_event wanted{.events = EPOLLIN | EPOLLOUT | kStopsReads | EPOLLET,
                     .data = {.fd = fd_.get()}};
  epoll_result(epoll_ctl(scheduler.epoll_.get(), EPOLL_CTL_ADD, fd_.get(), &wanted));
  std::vector<Waitable*>& all = scheduler.waitables_;
  all.resize(std::max<size_t>(all.size(), fd_.get() + 1));
  all[fd_.get()] = this;
}

// Closing the descriptor takes it out of the epoll set.
Waitable::~Waitable() {
  scheduler_.waitables_[fd_.get()] = nullptr;
}

void Waitable::take_events(uint32_t events) {
  if ((events & kStopsReads) != 0) may_read_short_ = true;
  if ((events & (EPOLLIN | kStopsReads)) != 0) {
    is_drained_ = false;
    scheduler_.wake(readers_);
  }
  if ((events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0) scheduler_.wake(writers_);
}

void Waitable::note_broken() {
  take_events(EPOLLERR);
}

long Waitable::receive(char* into, size_t size) {
  if (is_drained_) {
    errno = EAGAIN;
    return -1;
  }
  const long count = recv(fd_.get(), into, size, 0);
  const bool is_short = count > 0 && static_cast<size_t>(count) < size;
  is_drained_ = count < 0 ? errno == EAGAIN : is_short && !may_read_short_;
  return count;
}

Result<> Waitable::check_not_expired() const {
  if (has_expired_) return fail_with_errno(ETIMEDOUT, "gave up waiting");
  return {};
}

void Waitable::expire_after(int64_t milliseconds) {
  has_expired_ = false;
  deadline_ms_ = milliseconds < 0 ? kNever : steady_clock_ms() + milliseconds;
  watch_deadline();
}

// Every request puts its deadline off, so the timer is left to run, and is then set for the rest.
void Waitable::watch_deadline() {
  if (deadline_ms_ >= next_check_ms_) return;
  next_check_ms_ = deadline_ms_;
  check_.emplace(scheduler_, deadline_ms_ - steady_clock_ms(), [this] {
    next_check_ms_ = kNever;
    if (deadline_ms_ <= steady_clock_ms()) {
      expire_now();
    } else {
      watch_deadline();
    }
  });
}

void Waitable::expire_now() {
  has_expired_ = true;
  scheduler_.wake(readers_);
  scheduler_.wake(writers_);
}

}  // namespace redoubt::gateway
