#pragma once

#include <map>
#include <set>

#include "backend/job_host.h"
#include "backend/microvm/guest_agent_messages.h"

namespace redoubt::backend {

// Validates a guest's reports about its sandbox, none of which need be true. It passes on only what
// is well-formed and about a command that is running, and delays an exit report until that
// command's output has been delivered.
class GuestReports {
 public:
  void watch_sandbox(SandboxEvents events) { sandbox_ = std::move(events); }
  void watch_jobs(JobEvents events) { jobs_ = std::move(events); }

  void expect(uint64_t job, std::set<uint64_t> outputs);
  // An error means that the guest has failed, or has broken the protocol.
  Result<> take(const ipc::Frame& frame);

  bool is_ready() const { return is_ready_; }
  uint64_t memory_kills() const { return memory_kills_; }

 private:
  struct Job {
    std::set<uint64_t> undelivered;
    std::optional<init_protocol::JobEnded> ending;
  };

  Result<> take_ending(init_protocol::JobEnded ending);
  void settle(uint64_t job);

  SandboxEvents sandbox_;
  JobEvents jobs_;
  std::map<uint64_t, Job> running_;
  bool is_ready_ = false;
  uint64_t memory_kills_ = 0;
};

}  // namespace redoubt::backend
