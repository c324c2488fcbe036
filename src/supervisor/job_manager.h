#pragma once

#include <map>

#include "backend/job_host.h"
#include "control/live_messages.h"
#include "supervisor/detached_options.h"
#include "supervisor/recorder.h"

namespace redoubt::supervisor {

// Starts the jobs that clients ask for, times them, and tells the clients how they ended.
class JobManager {
 public:
  struct Parts {
    EventLoop& loop;
    backend::JobHost& host;
    const init_protocol::Start& defaults;
    const std::string& shell;
    const policy::Policy& policy;
    const secrets::Vault& vault;
    Recorder& recorder;
    uint64_t idle_timeout_ms;
    std::function<void()> on_idle;
  };
  explicit JobManager(Parts parts);
  // The sandbox is ready for jobs, and so can be idle.
  void open();

  // Gives the job's number. The client must last until `release`.
  Result<uint64_t> start(const control_protocol::Execute& request, ipc::Channel& client);
  Result<> obey(uint64_t id, const ipc::Frame& frame);
  // The client has gone.
  void release(uint64_t id);
  // Puts off the idle timeout.
  void note_use();
  // From now on no job starts, and `cause` is reported for those that end.
  void close(const Error& cause);
  bool is_closed() const { return closed_by_.has_value(); }
  // Once nothing runs any more.
  void finish(const Error& cause);

 private:
  struct Job {
    ipc::Channel* client = nullptr;
    std::string program;
    bool is_command = false;
    uint64_t timeout_ms = 0;
    uint64_t memory_kills = 0;  // when it started
    bool has_timed_out = false;
    bool has_ended = false;
    // Our copies of its output streams, so that its background processes can go on writing.
    backend::StreamEnds outputs;
  };

  Result<init_protocol::StartJob> plan(const control_protocol::Execute& request) const;
  void time_out(uint64_t id);
  void stop_waiting_for(uint64_t id);
  control::ExecOutcome judge(const Job& job, const init_protocol::JobEnded& ending) const;
  void report(Job& job, const control::ExecOutcome& outcome);
  void drain(int fd);
  void watch_idleness();

  Parts parts_;
  std::map<uint64_t, Job> jobs_;
  std::map<int, Fd> drained_;
  uint64_t last_id_ = 0;
  int64_t last_used_ms_ = 0;
  std::optional<Error> closed_by_;
};

// Why a program could not be started, from the errno of its exec.
Error explain_exec_error(const std::string& program, int code);

}  // namespace redoubt::supervisor
