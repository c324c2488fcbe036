#pragma once

#include <coroutine>
#include <functional>
#include <memory>
#include <utility>

// Its cache holds two frames, and a request has dozens at once.
#define BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING
#include <boost/asio/awaitable.hpp>

#include "base/fd.h"

// The gateway's coroutines, on Asio. Only task.cc includes the rest of that library.
//
// g++ 12 destroys a temporary lambda or aggregate within a co_await expression twice: name it
// first.
namespace redoubt::gateway {

template <typename T = void>
using Task = boost::asio::awaitable<T>;

// As TRY, for a coroutine and without a value. Await first, and check the named result.
#define CO_CHECK(result) \
  if (!(result)) co_return ::redoubt::Failure(std::move((result).error()))

class Scheduler {
 public:
  Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // Runs the task beside the others. An exception that escapes it ends the process.
  void start(Task<> task);
  void run();
  // Lets the other tasks have a turn.
  Task<> yield();
  Task<> sleep(int64_t milliseconds);

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// Something that one task waits for and another announces.
class Event {
 public:
  explicit Event(Scheduler& scheduler);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void set();
  // Returns once it has been set, and unsets it; or, with false, after the time given.
  Task<bool> wait(int64_t timeout_ms = -1);

 private:
  struct State;
  Scheduler& scheduler_;
  std::unique_ptr<State> state_;  // from the first wait
  bool is_set_ = false;
};

// Calls a function after a time, unless it is destroyed first. The function may destroy it.
class DelayedCall {
 public:
  DelayedCall(Scheduler& scheduler, int64_t milliseconds, std::function<void()> call);
  DelayedCall(const DelayedCall&) = delete;
  DelayedCall& operator=(const DelayedCall&) = delete;
  ~DelayedCall();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A non-blocking descriptor that tasks can wait on.
class Waitable {
 public:
  Waitable(Scheduler& scheduler, Fd fd);
  Waitable(const Waitable&) = delete;
  Waitable& operator=(const Waitable&) = delete;
  ~Waitable();

  int fd() const;
  // These fail with ETIMEDOUT once it has expired.
  Task<Result<>> readable();
  Task<Result<>> writable();

  // A negative time takes the deadline away, and undoes an expiry.
  void expire_after(int64_t milliseconds);
  void expire_now();
  bool has_expired() const;

 private:
  struct State;
  Task<Result<>> wait(bool for_writing);
  static void watch_deadline(const std::shared_ptr<State>& state);

  std::shared_ptr<State> state_;
};

}  // namespace redoubt::gateway
