#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "base/result.h"

// g++ 12 destroys a temporary lambda or aggregate within a co_await expression twice: name it
// first.
namespace redoubt::gateway {

// As TRY, for a coroutine and without a value. Await first, and check the named result.
#define CO_CHECK(result) \
  if (!(result)) co_return ::redoubt::Failure(std::move((result).error()))

template <typename T>
class TaskValue {
 public:
  template <typename Value>
  void return_value(Value&& value) {
    value_.emplace(std::forward<Value>(value));
  }
  T take() { return std::move(*value_); }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  std::optional<T> value_;
};

template <>
class TaskValue<void> {
 public:
  void return_void() {}
  void take() {}
};

// A coroutine that starts when it is awaited, and always runs to its end: nothing cancels one. An
// exception that escapes it ends the process.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle ended) noexcept { return ended.promise().caller; }
  };
  struct promise_type : TaskValue<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // A task that never waits returns here as a function would. So a loop of such tasks needs no tail
  // calls, which unoptimized builds lack, to keep the stack from growing.
  bool await_ready() {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() { return handle_.promise().take(); }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace redoubt::gateway
