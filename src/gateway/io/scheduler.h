#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/fd.h"
#include "gateway/io/task.h"

// The gateway's event loop, on edge-triggered epoll. A descriptor is registered once, and the loop
// remembers whether it has input. So neither a wait nor a read that would find nothing costs a
// system call. Asio's reactor makes one for each.
namespace redoubt::gateway {

class DelayedCall;
class Waitable;

// Suspended tasks, in the order in which they began to wait.
using WaitList = std::vector<std::coroutine_handle<>>;

// Awaiting this suspends the task, and adds it to the list.
class WaitIn : public std::suspend_always {
 public:
  explicit WaitIn(WaitList& list) : list_(&list) {}
  void await_suspend(std::coroutine_handle<> task) const { list_->push_back(task); }

 private:
  WaitList* list_;
};

class Scheduler {
 public:
  Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Runs the task at once until it first waits, and then beside the others.
  void start(Task<> task);
  [[noreturn]] void run();
  // Takes one turn: looks for events and due calls, and runs each task that is then ready. It
  // blocks only where no task is.
  void take_turn();

  // Continues in the next turn.
  WaitIn yield() { return WaitIn(ready_); }
  Task<> sleep(int64_t milliseconds);
  // Empties the list. Its tasks continue in the next turn.
  void wake(WaitList& tasks);

 private:
  friend class DelayedCall;
  friend class Waitable;
  using Timers = std::multimap<int64_t, DelayedCall*>;  // by steady_clock_ms

  int longest_wait_ms() const;
  void poll_descriptors();
  void make_due_calls();

  Fd epoll_;
  // By descriptor, so that an event for one that has been closed leads to no freed memory.
  std::vector<Waitable*> waitables_;
  Timers timers_;
  WaitList ready_;
  WaitList running_;
};

// Something that one task waits for and another announces.
class Event {
 public:
  explicit Event(Scheduler& scheduler) : scheduler_(scheduler) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void set();
  // Returns once it has been set, and unsets it; or, with false, after the time given.
  Task<bool> wait(int64_t timeout_ms = -1);

 private:
  Scheduler& scheduler_;
  WaitList waiting_;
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
  friend class Scheduler;

  Scheduler::Timers& timers_;
  Scheduler::Timers::iterator timer_;  // their end, once the call has been made
  std::function<void()> call_;
};

// A non-blocking descriptor that tasks can wait on.
class Waitable {
 public:
  Waitable(Scheduler& scheduler, Fd fd);
  Waitable(const Waitable&) = delete;
  Waitable& operator=(const Waitable&) = delete;
  ~Waitable();

  int fd() const { return fd_.get(); }
  // Whether it had no input at the start of this turn, or has none left.
  bool is_drained() const { return is_drained_; }
  // To be called when a read has failed with EAGAIN.
  void note_drained() { is_drained_ = true; }
  // As recv, on a stream socket. It keeps track of whether that is drained.
  long receive(char* into, size_t size);
  // For when the descriptor has been replaced with one that epoll does not watch.
  void note_broken();

  // Awaiting this gives a Result, which is ETIMEDOUT once the descriptor has expired.
  class [[nodiscard]] Wait : public WaitIn {
   public:
    Wait(const Waitable& waitable, WaitList& list, bool is_needed)
        : WaitIn(list), waitable_(&waitable), is_needed_(is_needed) {}
    bool await_ready() const { return !is_needed_ || waitable_->has_expired_; }
    Result<> await_resume() const { return waitable_->check_not_expired(); }

   private:
    const Waitable* waitable_;
    bool is_needed_;
  };
  // Waits only where it is drained.
  Wait readable() { return {*this, readers_, is_drained_}; }
  // Only after a write has failed with EAGAIN, or a connect has begun.
  Wait writable() { return {*this, writers_, true}; }

  // A negative time takes the deadline away. Any time undoes an expiry.
  void expire_after(int64_t milliseconds);
  void expire_now();
  Result<> check_not_expired() const;

 private:
  friend class Scheduler;
  static constexpr int64_t kNever = INT64_MAX;

  void take_events(uint32_t events);
  void watch_deadline();

  Scheduler& scheduler_;
  Fd fd_;
  WaitList readers_;
  WaitList writers_;
  bool is_drained_ = true;  // epoll reports the input that is there already
  bool may_read_short_ = false;
  bool has_expired_ = false;
  int64_t deadline_ms_ = kNever;
  int64_t next_check_ms_ = kNever;
  std::optional<DelayedCall> check_;
};

}  // namespace redoubt::gateway
