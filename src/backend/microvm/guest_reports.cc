#include "backend/microvm/guest_reports.h"

#include <csignal>

namespace redoubt::backend {
namespace {

using namespace init_protocol;
using namespace guest_agent_protocol;

constexpr size_t kLongestText = 1000;
constexpr int kHighestStatus = 255;

bool is_stop_signal(int signal) {
  return contains(std::array{SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}, signal);
}

// An error from the guest is labelled as such, so that its text cannot pass for redoubt's own
// advice.
Failure quoted(const ipc::Failed& failed) {
  return fail(concat("the microVM reported: ", failed.message.substr(0, kLongestText),
                     failed.fix.empty() ? "" : "; ", failed.fix.substr(0, kLongestText)));
}

}  // namespace

void GuestReports::expect(uint64_t job, std::set<uint64_t> outputs) {
  running_[job] = {.undelivered = std::move(outputs)};
}

Result<> GuestReports::take(const ipc::Frame& frame) {
  switch (frame.type) {
    case Ready::kType:
      is_ready_ = true;
      return {};
    case Executed::kType: {
      ExecRecord exec = TRY(ipc::decode<Executed>(frame)).record;
      exec.is_from_guest = true;
      if (!sandbox_.on_exec(exec)) return fail("a program could not be recorded");
      return {};
    }
    case Stopped::kType: {
      const int signal = TRY(ipc::decode<Stopped>(frame)).signal;
      if (is_stop_signal(signal)) sandbox_.on_stopped(signal);
      return {};
    }
    case JobStopped::kType: {
      const JobStopped stop = TRY(ipc::decode<JobStopped>(frame));
      if (stop.job != 0 && running_.contains(stop.job) && is_stop_signal(stop.signal))
        jobs_.on_stopped(stop);
      return {};
    }
    case Missed::kType:
      if (!sandbox_.on_missing)
        return fail("the microVM reported a look-up, though none is traced");
      sandbox_.on_missing(TRY(ipc::decode<Missed>(frame)).path);
      return {};
    case MemoryKills::kType:
      memory_kills_ = TRY(ipc::decode<MemoryKills>(frame)).count;
      return {};
    case Exited::kType:
      return take_ending({.exited = TRY(ipc::decode<Exited>(frame))});
    case JobEnded::kType:
      return take_ending(TRY(ipc::decode<JobEnded>(frame)));
    case wire_protocol::Mark::kType: {
      const uint64_t stream = TRY(ipc::decode<wire_protocol::Mark>(frame)).stream;
      if (const auto job = running_.find(job_of(stream)); job != running_.end()) {
        job->second.undelivered.erase(stream);
        settle(job->first);
      }
      return {};
    }
    default:
      return quoted(TRY(ipc::decode<ipc::Failed>(frame)));
  }
}

Result<> GuestReports::take_ending(JobEnded ending) {
  const auto job = running_.find(ending.job);
  const auto is_in_range = [](int number) { return number >= 0 && number <= kHighestStatus; };
  if (job == running_.end() || job->second.ending || !is_in_range(ending.exited.status) ||
      !is_in_range(ending.exited.exec_error)) {
    return fail("the microVM reported an invalid exit");
  }
  if (!ending.failure.empty()) ending.failure = quoted({.message = ending.failure}).value().message;
  job->second.ending = std::move(ending);
  settle(job->first);
  return {};
}

void GuestReports::settle(uint64_t job) {
  Job& known = running_.at(job);
  if (!known.ending || !known.undelivered.empty()) return;
  const JobEnded ending = std::move(*known.ending);
  running_.erase(job);
  if (job == 0) {
    sandbox_.on_ended(ending.exited);
  } else {
    jobs_.on_ended(ending);
  }
}

}  // namespace redoubt::backend
