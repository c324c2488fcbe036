#pragma once

#include "workspace/worker_messages.h"

namespace redoubt::workspace {

// How a workspace reaches its sandbox while that runs.
struct RunningSandbox {
  // Freezes it, if it is not frozen yet, and gives its root. Fails where that cannot be reached.
  std::function<Result<const Directory*>()> enter;
  // Returns once its programs see what has been written through that root.
  std::function<Result<>()> await_fresh_view;
};

// The parent's side of one job: starts a workspace worker, and does for it what it cannot do
// itself. Each request is checked against the job, and one that does not fit ends the worker.
class WorkerBroker {
 public:
  struct Parts {
    const WorkspaceSpec& spec;
    const Directory& state;
    const HostGit& git;
    const RunningSandbox* running = nullptr;  // null where the sandbox is stopped
    TextSink output;
    Announce announce;
    CopyProgress progress;
    bool may_sign = false;
    int inotify = -1;
  };

  explicit WorkerBroker(Parts parts) : parts_(std::move(parts)) {}
  WorkerBroker(const WorkerBroker&) = delete;
  WorkerBroker& operator=(const WorkerBroker&) = delete;
  ~WorkerBroker();

  // If the sandbox is running: freezes it, and lets the jobs that follow write in its view.
  Result<> enter_sandbox();

  template <typename Job>
  Result<typename Job::Reply> run(const Job& job) {
    writes_ = Job::kWrites;
    const ipc::Frame outcome = TRY(run_guarded(protocol::LongChannel::frame_of(job)));
    return TRY(ipc::decode<protocol::Outcome<Job>>(outcome)).value;
  }

  // The last snapshots that the worker had taken, if any.
  const std::optional<SnapshotSet>& snapshots() const { return snapshots_; }

 private:
  Result<ipc::Frame> run_guarded(const ipc::Frame& job);
  // Nothing where the job has to start again, with more that it may read.
  Result<std::optional<ipc::Frame>> converse(const ipc::Frame& job);
  // The outer error ends the job. The inner one is the worker's to deal with.
  using Served = Result<Result<Strings>>;
  Served serve(const ipc::Frame& request, const Fd& input);
  Served run_git(const GitCall& call, const Fd& input);
  Served look_up(HostServices::Fact fact, const std::string& subject);
  Served read_script(const std::string& path) const;
  Result<Strings> take_snapshots(const SnapshotSet::Request& request);
  Result<> add_object_directories(const std::string& objects);
  bool is_in_roots(const std::string& path) const;

  Parts parts_;
  protocol::Writes writes_ = protocol::Writes::kScratch;
  std::optional<SnapshotSet> snapshots_;
  Strings object_directories_;
  PathSet git_directories_;  // that the worker has been told of
  PathSet named_files_;      // by the git settings that it has been given
  const Directory* view_ = nullptr;
  int64_t taken_ns_ = 0;
  bool has_succeeded_ = false;
  bool must_restart_ = false;
};

}  // namespace redoubt::workspace
