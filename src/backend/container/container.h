#pragma once

#include <deque>
#include <memory>

#include "backend/backend.h"
#include "backend/container/container_jobs.h"
#include "backend/container/limit_view.h"
#include "backend/container/limits.h"
#include "backend/container/namespaces.h"
#include "backend/container/network.h"
#include "backend/container/streams.h"
#include "backend/container/tracer.h"
#include "ipc/channel.h"

namespace redoubt::backend {

// The container back end: a sandbox made of namespaces, on the host's kernel.
class Container final : public Backend {
 public:
  // Starts the set-up, which goes on in another process while the caller works out the mounts.
  // The caller must have one thread.
  static Result<std::unique_ptr<Container>> launch(LaunchPlan plan);
  ~Container() override;

  std::string_view name() const override { return "container"; }
  JsonObject protections() const override;
  int landlock_version() const override { return landlock_version_; }

  Result<> confine(std::vector<Mount> mounts) override;
  Result<> start(const init_protocol::Start& command, EventLoop& loop,
                 SandboxEvents events) override;
  void collect_children() override;
  StreamEnds take_streams() override { return std::move(streams_); }
  JobHost* jobs() override;

  const NetworkSockets& network() const override { return network_; }
  std::vector<Fd> take_stray_watchers() override { return std::move(network_.watchers); }
  const Fd& init_handle() const override { return init_.handle; }
  Result<> open_network() const override;
  void close_network() override { network_ = {}; }

  void signal(int number, bool to_group) override;
  void resume(bool in_foreground) override;
  void kill() override;
  bool abandon() override;

  bool freeze() override;
  void thaw() override;
  const Directory& root() const override { return root_; }
  void await_fresh_view() const override {}

  const MissingPaths& missing_paths() const override { return missing_; }
  const LimitMechanisms& limit_mechanisms() const override { return mechanisms_; }
  uint64_t memory_in_use(uint64_t limit) const override;
  uint64_t disk_in_deleted_files() const override {
    return backend::disk_in_deleted_files(init_.pid);
  }
  bool has_killed_for_memory() const override { return cgroups_.has_killed_for_memory(); }

 private:
  explicit Container(LaunchPlan plan) : plan_(std::move(plan)) {}

  Result<> proceed();
  Result<> set_mounts();
  Result<> with_childs_cause(Result<> step);
  Result<> wait_until_confined();
  void refresh_limit_view();
  Result<> send_command(const init_protocol::Start& command);
  void watch_calls();
  void note_lookup(const WatchedCall& call);
  void handle_call();
  Strings copy_ups_for(const WatchedCall& call) const;
  void ask_for_copy_up();
  Result<> handle_messages();
  void finish(Result<init_protocol::Exited> outcome);

  LaunchPlan plan_;
  Cgroups cgroups_;
  CpuChoice cpus_;
  LimitMechanisms mechanisms_;
  LimitView limit_view_;
  mutable uint64_t memory_last_counted_ = 0;  // for the watchdog
  int landlock_version_ = 0;
  Child init_;
  ipc::Channel channel_;
  Directory root_;
  Fd segments_;
  StreamEnds streams_;
  NetworkSockets network_;
  std::unique_ptr<CallListener> calls_;
  std::unique_ptr<Tracer> tracer_;
  std::unique_ptr<ContainerJobs> jobs_;
  EventLoop* loop_ = nullptr;
  SandboxEvents events_;
  MissingPaths missing_;
  bool init_is_alone_ = false;
  bool is_frozen_ = false;
  std::deque<WatchedCall> renames_waiting_;  // the init is at work on the first
};

}  // namespace redoubt::backend
