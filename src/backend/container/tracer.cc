#include "backend/container/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/container/exec_facts.h"
#include "backend/container/foreign_programs.h"
#include "backend/container/process_table.h"
#include "base/clock.h"

namespace redoubt::backend {
namespace {

constexpr int64_t kFreezeWaitMs = 2000;

char state_of(pid_t thread) {
  const std::string status = process_file(thread, "status");
  const size_t at = status.find("\nState:\t");
  return at == std::string::npos ? 'X' : status[at + 8];
}

}  // namespace

// PTRACE_INTERRUPT takes effect when the thread leaves the kernel, so a failed exec stops it too.
bool Tracer::seize(pid_t thread) {
  if (!tracees_.contains(thread)) {
    if (ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) < 0) return false;
    tracees_[thread] = {};
  }
  return ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0;
}

// Some of a process's entries in /proc are for its own user alone.
ExecRecord Tracer::describe(pid_t process) const {
  if (access_.fd() >= 0 && access(concat("/proc/", process, "/auxv").c_str(), R_OK) < 0) {
    auto record = access_.run([&]() -> Result<ExecRecord> { return describe_loaded(process); });
    if (record) return std::move(*record);
  }
  return describe_loaded(process);
}

// Killing the init is not enough: the others die only once it has been scheduled.
void Tracer::record_or_kill(pid_t thread, const ExecRecord& exec) {
  if (!recorder_(exec)) kill(thread, SIGKILL);
}

void Tracer::follow_exec(const WatchedCall& call) {
  if (seize(call.thread)) return;
  tracees_.erase(call.thread);
  record_or_kill(call.thread, describe_request(call));
}

void Tracer::collect() {
  int status = 0;
  for (pid_t thread = 0; (thread = waitpid(-1, &status, WNOHANG | __WALL | __WNOTHREAD)) > 0;) {
    handle(thread, status);
  }
}

void Tracer::handle(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) {
    tracees_.erase(thread);
    const auto explainer = explainers_.extract(thread);
    const auto waiting = explainer ? tracees_.find(explainer.mapped()) : tracees_.end();
    if (waiting != tracees_.end() && waiting->second.stopped && !frozen_) release(waiting->first);
    return;
  }
  const int event = status >> 16;
  bool must_wait = frozen_;
  if (event == PTRACE_EVENT_EXEC) {
    // A thread that calls execve takes over the id of its thread group's leader.
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, thread, 0, &former);
    tracees_.erase(static_cast<pid_t>(former));
    ExecRecord exec = describe(thread);
    exec.is_32_bit = runs_32_bit_code(thread);
    record_or_kill(thread, exec);
    if (exec.is_32_bit && explain_32_bit_kill(thread)) must_wait = true;
  }
  tracees_[thread] = {.stopped = true, .signal = event == 0 ? WSTOPSIG(status) : 0};
  if (!must_wait) release(thread);
}

bool Tracer::explain_32_bit_kill(pid_t process) {
  constexpr size_t kMostAtOnce = 8;
  const pid_t child = explainers_.size() < kMostAtOnce ? start_explaining_32_bit_kill(process) : -1;
  if (child > 0) explainers_[child] = process;
  return child > 0;
}

void Tracer::release(pid_t thread) {
  ptrace(PTRACE_DETACH, thread, 0, static_cast<long>(tracees_[thread].signal));
  tracees_.erase(thread);
}

bool Tracer::freeze() {
  frozen_ = true;
  // Done when two rounds in a row find every thread at rest: one might have forked in between.
  int quiet_rounds = 0;
  for (const int64_t deadline = steady_clock_ms() + kFreezeWaitMs; steady_clock_ms() < deadline;) {
    bool moving = false;
    for (const Task& task : tasks_beneath(init_)) {
      const bool is_new = !tracees_.contains(task.thread);
      if (!is_new && tracees_[task.thread].stopped) continue;
      const char state = state_of(task.thread);
      if (state == 'Z' || state == 'X') continue;
      const bool seized = !is_new || seize(task.thread);
      // A seized thread that sleeps in the kernel, in vfork or a watched call, stops before it
      // returns to user space.
      moving = moving || (seized ? is_new || state == 'R' : state != 't');
    }
    collect();
    quiet_rounds = moving ? 0 : quiet_rounds + 1;
    if (quiet_rounds == 2) return true;
    usleep(500);
  }
  return false;
}

void Tracer::thaw() {
  frozen_ = false;
  for (const auto& [thread, state] : std::map(tracees_)) {
    if (state.stopped) release(thread);
  }
}

}  // namespace redoubt::backend
