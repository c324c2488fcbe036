#include "supervisor/job_manager.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/clock.h"
#include "base/path.h"
#include "base/units.h"
#include "secrets/plain_variables.h"
#include "supervisor/supervisor.h"

namespace redoubt::supervisor {
namespace {

using namespace control_protocol;
using init_protocol::JobEnded;
using init_protocol::JobKind;
using init_protocol::JobStopped;
using init_protocol::StartJob;
using init_protocol::SteerJob;
using End = control::ExecOutcome::End;

// Each costs the supervisor up to three descriptors, and each drained stream one.
constexpr size_t kMaxJobs = 128;
constexpr size_t kMaxDrained = 256;
constexpr int64_t kDrainPauseMs = 5;
constexpr int64_t kKillTimeoutMs = 5000;

constexpr std::array kJobKindNames = {"", "read", "write", "list", "copy_out", "copy_in"};

}  // namespace

Error explain_exec_error(const std::string& program, int code) {
  if (code != ENOENT) {
    return or_fix(Result<>(fail_with_errno(code, "cannot run " + program)),
                  "check that it is a program, and executable")
        .error();
  }
  return {
      .message = program + ": command not found in the sandbox",
      .fix =
          "check its name and interpreter; if it lies outside the project and PATH or the image, "
          "add --read DIR"};
}

JobManager::JobManager(Parts parts) : parts_(std::move(parts)) {
  const auto on_stopped = [this](const JobStopped& stop) {
    // Without waiting: a job can stop again and again, and its client may not be reading.
    const auto job = jobs_.find(stop.job);
    if (job != jobs_.end() && wait_for(job->second.client->fd(), POLLOUT, 0))
      ignore_failure(job->second.client->send(stop));
  };
  const auto on_ended = [this](const JobEnded& ending) {
    if (const auto job = jobs_.find(ending.job); job != jobs_.end())
      report(job->second, judge(job->second, ending));
  };
  parts_.host.watch_jobs({.on_stopped = on_stopped, .on_ended = on_ended});
}

void JobManager::open() {
  note_use();
  if (parts_.idle_timeout_ms != 0) watch_idleness();
}

Result<StartJob> JobManager::plan(const Execute& request) const {
  const control::ExecRequest& asked = request.request;
  StartJob job{.job = last_id_ + 1,
               .kind = request.kind,
               .start = parts_.defaults,
               .offset = request.offset,
               .length = request.length};
  init_protocol::Start& start = job.start;
  start.command = asked.command.empty() ? Strings{parts_.shell} : Strings();
  for (const std::string& word : asked.command) {
    if (contains(word, '\0')) return fail_input("an argument cannot have a NUL in it");
    start.command.push_back(parts_.vault.with_placeholders(word));
  }
  policy::Policy added;
  added.plain_variables = parts_.policy.plain_variables;
  if (!asked.directory.empty()) {
    start.directory = absolute_path(start.directory, asked.directory);
    added.set_variables["PWD"] = start.directory;
  }
  for (const std::string& assignment : asked.variables) {
    const Halves halves = cut(assignment, '=');
    if (!halves.found || halves.before.empty() || contains(assignment, '\0'))
      return fail_input("a variable must be given as NAME=VALUE");
    added.set_variables[std::string(halves.before)] = halves.after;
  }
  if (auto checked = secrets::check_plain_variables(added, {}, parts_.vault); !checked)
    return fail_input(checked.error().message,
                      "when the sandbox is created, " + checked.error().fix);
  for (const auto& [name, value] : added.set_variables) {
    const std::string prefix = name + "=";
    std::erase_if(start.environment, [&](const auto& entry) { return entry.starts_with(prefix); });
    start.environment.push_back(prefix + parts_.vault.with_placeholders(value));
  }
  return job;
}

Result<uint64_t> JobManager::start(const Execute& request, ipc::Channel& client) {
  if (closed_by_) return Failure({.message = closed_by_->message, .kind = ErrorKind::kNotRunning});
  if (jobs_.size() >= kMaxJobs) {
    return Failure({.message = concat("a sandbox runs at most ", kMaxJobs, " commands at once"),
                    .fix = "wait for one to end",
                    .kind = ErrorKind::kTooMany});
  }
  backend::StreamPlan streams;
  if (request.streams.size() != sizeof streams || request.kind > JobKind::kUnpack)
    return fail("received a malformed request for a command");
  std::memcpy(&streams, request.streams.data(), sizeof streams);
  StartJob planned = TRY(plan(request));
  planned.start.has_terminal = streams.has_terminal();
  planned.start.in_foreground = request.request.in_foreground;

  const uint64_t id = ++last_id_;
  Job job{.client = &client,
          .program = planned.start.command[0],
          .is_command = request.kind == JobKind::kCommand,
          .timeout_ms = request.request.timeout_ms,
          .memory_kills = parts_.host.memory_kills()};
  if (!job.is_command) {
    JsonObject fields;
    fields.text("operation", kJobKindNames.at(static_cast<size_t>(request.kind)));
    if (!parts_.recorder.record("file", fields.text("path", job.program)))
      return Failure(*parts_.recorder.failure());
  }
  job.outputs = TRY(parts_.host.start_job(planned, streams));
  std::vector<int> passed;
  for (const Fd* end : job.outputs.called_for(streams)) passed.push_back(end->get());
  // If the client has gone, the next read tells, and the job is killed.
  ignore_failure(client.send(Started{}, passed));
  job.outputs.input.close();
  if (!job.is_command) job.outputs = {};
  if (job.timeout_ms != 0)
    parts_.loop.after(static_cast<int64_t>(job.timeout_ms), [this, id] { time_out(id); });
  jobs_.emplace(id, std::move(job));
  return id;
}

Result<> JobManager::obey(uint64_t id, const ipc::Frame& frame) {
  Job& job = jobs_.at(id);
  if (frame.type == CloseOutput::kType) {
    const bool is_errors = TRY(ipc::decode<CloseOutput>(frame)).descriptor == STDERR_FILENO;
    (is_errors ? job.outputs.errors : job.outputs.output).close();
    return {};
  }
  SteerJob order = TRY(ipc::decode<SteerJob>(frame));
  order.job = id;
  if (order.signal < 0 || order.signal >= NSIG) return fail_input("there is no such signal");
  parts_.host.steer_job(order);
  return {};
}

void JobManager::time_out(uint64_t id) {
  const auto job = jobs_.find(id);
  if (job == jobs_.end() || job->second.has_ended) return;
  job->second.has_timed_out = true;
  parts_.host.steer_job({.job = id, .order = SteerJob::Order::kTerminate});
  parts_.loop.after(kTimeoutGraceMs, [this, id] {
    parts_.host.steer_job({.job = id, .order = SteerJob::Order::kKill});
    parts_.loop.after(kKillTimeoutMs, [this, id] { stop_waiting_for(id); });
  });
}

// A timeout has to bound the client's wait even where a guest's kernel is compromised, or hangs.
void JobManager::stop_waiting_for(uint64_t id) {
  const auto job = jobs_.find(id);
  if (job == jobs_.end() || job->second.has_ended) return;
  report(job->second,
         {End::kTimedOut, kTimedOutStatus,
          concat("the command ran for its ", format_milliseconds(job->second.timeout_ms),
                 ", and the sandbox has not said that it has ended"),
          "if it stays silent, end it with redoubt stop"});
}

control::ExecOutcome JobManager::judge(const Job& job, const JobEnded& ending) const {
  const int status = ending.exited.status;
  if (job.has_timed_out) {
    return {End::kTimedOut, kTimedOutStatus,
            "the command was ended: it ran for its " + format_milliseconds(job.timeout_ms),
            "raise its timeout"};
  }
  if (!ending.failure.empty()) return {End::kNotStarted, kOwnFailureStatus, ending.failure};
  if (ending.exited.exec_error != 0) {
    const Error cause = explain_exec_error(job.program, ending.exited.exec_error);
    return {End::kNotStarted, status, cause.message, cause.fix};
  }
  if (status != 0 && parts_.host.memory_kills() != job.memory_kills) {
    return {End::kOutOfMemory, status,
            concat("a process was killed: the sandbox took more than its ",
                   format_bytes(parts_.policy.limits.memory_bytes.value_or(0)), " of memory"),
            "raise --memory"};
  }
  if (status != 0 && closed_by_)
    return {End::kSandboxEnded, status, closed_by_->message, closed_by_->fix};
  return {.status = status};
}

void JobManager::report(Job& job, const control::ExecOutcome& outcome) {
  if (!std::exchange(job.has_ended, true)) ignore_failure(job.client->send(Ended{outcome}));
  note_use();
}

void JobManager::release(uint64_t id) {
  Job job = std::move(jobs_.extract(id).mapped());
  note_use();
  if (!job.has_ended) {
    parts_.host.steer_job({.job = id, .order = SteerJob::Order::kKill});
    return;
  }
  for (Fd* stream : {&job.outputs.terminal, &job.outputs.output, &job.outputs.errors}) {
    const int fd = stream->get();
    if (fd < 0 || drained_.size() >= kMaxDrained || !set_nonblocking(fd)) continue;
    drained_[fd] = std::move(*stream);
    drain(fd);
  }
}

// Discards output, with pauses, since the CPU time that takes is outside the sandbox's limits.
void JobManager::drain(int fd) {
  parts_.loop.forget(fd);
  std::array<char, 65536> buffer;
  const ssize_t count = read(fd, buffer.data(), buffer.size());
  if (count > 0) {
    parts_.loop.after(kDrainPauseMs, [this, fd] { drain(fd); });
  } else if (count < 0 && errno == EAGAIN) {
    parts_.loop.watch(fd, [this, fd] { drain(fd); });
  } else {
    drained_.erase(fd);
  }
}

void JobManager::note_use() {
  last_used_ms_ = steady_clock_ms();
}

void JobManager::watch_idleness() {
  if (std::ranges::any_of(jobs_, [](const auto& entry) { return !entry.second.has_ended; }))
    note_use();
  const int64_t left =
      last_used_ms_ + static_cast<int64_t>(parts_.idle_timeout_ms) - steady_clock_ms();
  if (left <= 0) return parts_.on_idle();
  parts_.loop.after(left, [this] { watch_idleness(); });
}

void JobManager::close(const Error& cause) {
  if (!closed_by_) closed_by_ = cause;
}

void JobManager::finish(const Error& cause) {
  close(cause);
  const control::ExecOutcome outcome{End::kSandboxEnded, 128 + SIGKILL, cause.message, cause.fix};
  for (auto& [id, job] : jobs_) report(job, outcome);
}

}  // namespace redoubt::supervisor
