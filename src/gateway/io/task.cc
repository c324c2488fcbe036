#include "gateway/io/task.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace redoubt::gateway {

namespace asio = boost::asio;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
// Asio's usual executor is a type-erased one, which is slower to copy.
using Executor = asio::io_context::executor_type;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;

constexpr Clock::time_point kNever = Clock::time_point::max();

static Clock::time_point time_in(int64_t milliseconds) {
  return milliseconds < 0 ? kNever : Clock::now() + std::chrono::milliseconds(milliseconds);
}

struct Scheduler::State {
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE};
};

Scheduler::Scheduler() : state_(std::make_unique<State>()) {}

Scheduler::~Scheduler() = default;

void Scheduler::start(Task<> task) {
  asio::co_spawn(state_->context, std::move(task), [](const std::exception_ptr& escaped) {
    if (escaped) std::rethrow_exception(escaped);
  });
}

void Scheduler::run() {
  state_->context.run();
}

Task<> Scheduler::yield() {
  return asio::post(state_->context, asio::use_awaitable);
}

Task<> Scheduler::sleep(int64_t milliseconds) {
  Event never(*this);
  co_await never.wait(milliseconds);
}

struct Event::State {
  Timer timer;
};

Event::Event(Scheduler& scheduler) : scheduler_(scheduler) {}

Event::~Event() = default;

void Event::set() {
  is_set_ = true;
  if (state_) state_->timer.cancel();
}

Task<bool> Event::wait(int64_t timeout_ms) {
  if (!is_set_) {
    if (!state_) state_ = std::make_unique<State>(Timer(scheduler_.state().context));
    state_->timer.expires_at(time_in(timeout_ms));
    error_code ignored;
    auto token = asio::redirect_error(asio::use_awaitable, ignored);
    co_await state_->timer.async_wait(token);
  }
  co_return std::exchange(is_set_, false);
}

struct DelayedCall::State {
  State(asio::io_context& context, std::function<void()> function)
      : timer(context), call(std::move(function)) {}

  Timer timer;
  std::function<void()> call;
};

DelayedCall::DelayedCall(Scheduler& scheduler, int64_t milliseconds, std::function<void()> call)
    : state_(std::make_shared<State>(scheduler.state().context, std::move(call))) {
  state_->timer.expires_at(time_in(milliseconds));
  // A timer that has just fired cannot be cancelled.
  state_->timer.async_wait([weak = std::weak_ptr(state_)](const error_code& /*error*/) {
    if (const auto state = weak.lock()) state->call();
  });
}

DelayedCall::~DelayedCall() = default;

struct Waitable::State {
  State(asio::io_context& context, int fd) : descriptor(context, fd), timer(context) {}

  void expire() {
    expired = true;
    descriptor.cancel();
  }

  Descriptor descriptor;
  Timer timer;
  Clock::time_point deadline = kNever;
  Clock::time_point next_check = kNever;
  bool expired = false;
};

Waitable::Waitable(Scheduler& scheduler, Fd fd) {
  ignore_failure(set_nonblocking(fd.get()));
  state_ = std::make_shared<State>(scheduler.state().context, fd.release());
}

Waitable::~Waitable() = default;

int Waitable::fd() const {
  return state_->descriptor.native_handle();
}

Task<Result<>> Waitable::readable() {
  return wait(false);
}

Task<Result<>> Waitable::writable() {
  return wait(true);
}

Task<Result<>> Waitable::wait(bool for_writing) {
  error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  const auto kind = for_writing ? Descriptor::wait_write : Descriptor::wait_read;
  if (!state_->expired) co_await state_->descriptor.async_wait(kind, token);
  if (state_->expired) co_return fail_with_errno(ETIMEDOUT, "gave up waiting");
  if (error) co_return fail_with_errno(error.value(), "cannot wait");
  co_return Result<>();
}

void Waitable::expire_after(int64_t milliseconds) {
  state_->expired = false;
  state_->deadline = time_in(milliseconds);
  watch_deadline(state_);
}

// Every request puts its deadline off, so the timer is left to run, and is then set for the rest.
void Waitable::watch_deadline(const std::shared_ptr<State>& state) {
  if (state->deadline >= state->next_check) return;
  state->next_check = state->deadline;
  state->timer.expires_at(state->deadline);
  state->timer.async_wait([weak = std::weak_ptr(state)](const error_code& error) {
    const auto alive = weak.lock();
    if (error || !alive) return;
    alive->next_check = kNever;
    if (alive->deadline <= Clock::now()) {
      alive->expire();
    } else {
      watch_deadline(alive);
    }
  });
}

bool Waitable::has_expired() const {
  return state_->expired;
}

void Waitable::expire_now() {
  state_->expire();
}

}  // namespace redoubt::gateway
