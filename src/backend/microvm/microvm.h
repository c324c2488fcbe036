#pragma once

#include "backend/microvm/guest_link.h"
#include "backend/microvm/host_process.h"
#include "backend/microvm/machine.h"

namespace redoubt::backend {

// The microVM back end: a sandbox on a kernel of its own. On the host it is two containers. One has
// QEMU and nothing else. The other is the very one that the container back end would make, with the
// sandbox's files and network, and its only program is the relay.
class MicroVm final : public Backend {
 public:
  // As Container::launch.
  static Result<std::unique_ptr<MicroVm>> launch(LaunchPlan plan, MachineChoice choice,
                                                 const Directory& state);

  std::string_view name() const override { return "microvm"; }
  JsonObject protections() const override;
  int landlock_version() const override { return files().landlock_version(); }

  Result<> confine(std::vector<Mount> mounts) override;
  Result<> start(const init_protocol::Start& command, EventLoop& loop,
                 SandboxEvents events) override;
  bool is_ready() const override { return link_->reports().is_ready(); }
  void collect_children() override { files().collect_children(); }
  StreamEnds take_streams() override { return std::move(streams_); }
  JobHost* jobs() override { return link_.get(); }

  const NetworkSockets& network() const override { return files().network(); }
  std::vector<Fd> take_stray_watchers() override { return files().take_stray_watchers(); }
  const Fd& init_handle() const override { return files().init_handle(); }
  void expose_port(uint16_t port) override;
  Result<> open_network() const override { return files().open_network(); }
  void close_network() override { files().close_network(); }

  void signal(int number, bool to_group) override;
  void resume(bool in_foreground) override;
  void kill() override;
  bool abandon() override { return false; }

  bool freeze() override;
  void thaw() override;
  const Directory& root() const override { return files().root(); }
  void await_fresh_view() const override;

  const MissingPaths& missing_paths() const override { return missing_; }
  const LimitMechanisms& limit_mechanisms() const override { return mechanisms_; }
  uint64_t memory_in_use(uint64_t /*limit*/) const override { return machine_.memory_bytes; }
  uint64_t disk_in_deleted_files() const override { return files().disk_in_deleted_files(); }
  bool has_killed_for_memory() const override;

 private:
  MicroVm(LaunchPlan plan, MachineChoice choice)
      : plan_(std::move(plan)), choice_(std::move(choice)) {}

  Container& files() const { return relay_.container(); }
  guest_agent_protocol::SetUp guest_settings(const std::vector<Mount>& mounts) const;
  void end_with(std::optional<Result<init_protocol::Exited>> outcome);
  void on_process_ended();
  Error explain_crash();

  LaunchPlan plan_;
  // With --root. They are those on the image's disk, which all sandboxes of its user share.
  std::optional<confine::IdMap> guest_ids_;
  MachineChoice choice_;
  MachinePlan machine_;
  BootCache cache_;
  LimitMechanisms mechanisms_;
  HostProcess relay_;
  HostProcess qemu_;
  std::unique_ptr<GuestLink> link_;
  StreamEnds streams_;
  MissingPaths missing_;
  std::function<void(Result<init_protocol::Exited>)> on_ended_;
  int programs_started_ = 0;
  bool is_ending_ = false;
  std::optional<Result<init_protocol::Exited>> outcome_;  // none where something has crashed
  int64_t frozen_at_ms_ = 0;
};

}  // namespace redoubt::backend
