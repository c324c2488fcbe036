#include "backend/microvm/microvm.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/microvm/guest_layout.h"
#include "base/clock.h"
#include "base/crypto.h"

namespace redoubt::backend {
namespace {

constexpr int64_t kBootTimeoutMs = 180'000;
constexpr size_t kSeedSize = 32;

}  // namespace

Result<std::unique_ptr<MicroVm>> MicroVm::launch(LaunchPlan plan, MachineChoice choice,
                                                 const Directory& state) {
  std::unique_ptr<MicroVm> vm(new MicroVm(plan, std::move(choice)));
  vm->cache_ = TRY(BootCache::open(state));
  if (plan.root_ids) {
    vm->guest_ids_ = TRY(confine::find_id_map(plan.inside.uid, plan.inside.gid));
    vm->set_owner_access(TRY(confine::OwnerAccess::open()));
  }
  plan.limits = {.disk_bytes = plan.limits.disk_bytes};
  plan.traces_lookups = false;
  TRY(vm->relay_.launch(std::move(plan)));
  return vm;
}

guest_agent_protocol::SetUp MicroVm::guest_settings(const std::vector<Mount>& mounts) const {
  const mode_t mask = umask(0);
  umask(mask);
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  return {.uid = plan_.inside.uid,
          .gid = plan_.inside.gid,
          .umask = mask,
          .open_files = open_files.rlim_cur,
          .most_open_files = open_files.rlim_max,
          .memory_bytes = plan_.limits.memory_bytes.value_or(0),
          .pids = plan_.limits.pids.value_or(0),
          .disk_bytes = plan_.limits.disk_bytes.value_or(0),
          .mounts = mounts_for_guest(mounts),
          .routed_ports = plan_.routed_ports,
          .published_ports = plan_.published_ports,
          .address_pool = plan_.address_pool,
          .streams = guest_agent_protocol::PackedStreams::from(plan_.streams),
          .random_seed = random_bytes(kSeedSize),
          .traces_lookups = plan_.traces_lookups,
          .root_ids = guest_ids_};
}

Result<> MicroVm::confine(std::vector<Mount> mounts) {
  mounts = TRY(check_layout(std::move(mounts)));
  Fd socket = TRY(relay_.confine(mounts_for_relay(mounts, TRY(cache_.relay_program()))));
  machine_ = TRY(plan_machine(choice_, plan_, cache_, std::ranges::any_of(mounts, is_image)));
  TRY(qemu_.launch(machine_.container));
  mechanisms_ = {.memory = plan_.limits.memory_bytes ? "guest" : "",
                 .pids = "guest",
                 .cpus = qemu_.container().limit_mechanisms().cpus};
  link_ = std::make_unique<GuestLink>(std::move(socket), files().root());
  link_->send(wire_protocol::Begin{plan_.routed_ports, plan_.published_ports, plan_.address_pool,
                                   guest_ids_},
              TRY(qemu_.confine(machine_.container.mounts)));
  streams_ = TRY(link_->offer_streams(0, plan_.streams));
  link_->send(guest_settings(mounts));
  return {};
}

Result<> MicroVm::start(const init_protocol::Start& command, EventLoop& loop,
                        SandboxEvents events) {
  on_ended_ =
      std::exchange(events.on_ended, [this](auto outcome) { end_with(std::move(outcome)); });
  if (plan_.traces_lookups)
    events.on_missing = [this](const std::string& path) { missing_.add(path); };
  link_->reports().watch_sandbox(std::move(events));
  link_->send(command);
  link_->listen(loop, [this](const Error& error) {
    // On EPIPE the relay exits by itself, once it has said why.
    if (error.errno_value != EPIPE) end_with(Failure(error));
  });
  loop.after(kBootTimeoutMs, [this] {
    if (!is_ready()) end_with(std::nullopt);
  });
  // One count for both containers, since either may collect the ptrace stop of the other's exec.
  const auto may_exec = [this] { return ++programs_started_ <= 2; };
  const auto on_ended = [this] { on_process_ended(); };
  TRY(qemu_.start(machine_.command, loop, may_exec, on_ended));
  return relay_.start({kRelayPath}, loop, may_exec, on_ended);
}

void MicroVm::end_with(std::optional<Result<init_protocol::Exited>> outcome) {
  if (std::exchange(is_ending_, true)) return;
  outcome_ = std::move(outcome);
  link_->hang_up();
  qemu_.container().kill();
  files().kill();
}

// Report the end only once the relay has exited, since the layer is read next.
void MicroVm::on_process_ended() {
  end_with(std::nullopt);
  if (relay_.has_ended() && (outcome_ || qemu_.has_ended()) && on_ended_)
    std::exchange(on_ended_, nullptr)(outcome_ ? *outcome_ : Failure(explain_crash()));
}

Error MicroVm::explain_crash() {
  const std::string kept = "what it had written is kept";
  if (const std::string words = relay_.last_words(); !words.empty())
    return {.message = "the microVM was cut off: " + words, .fix = kept};
  const std::string words = qemu_.last_words();
  const std::string detail = words.empty() ? "" : "; its last words were: " + words;
  if (is_ready()) return {.message = "the microVM has crashed" + detail, .fix = kept};
  return {.message = concat("the microVM did not boot Linux ", choice_.kernel.version, detail),
          .fix = choice_.kernel.modules.empty()
                     ? "put that kernel's modules in ../lib/modules, as its package has them"
                     : "see redoubt doctor, or name another kernel with --kernel"};
}

void MicroVm::signal(int number, bool to_group) {
  // The guest has not booted, so no process could handle the signal.
  if (!is_ready() && contains(std::array{SIGINT, SIGQUIT, SIGTERM, SIGHUP}, number))
    return end_with(init_protocol::Exited{.status = 128 + number});
  link_->send(init_protocol::Signal{.number = number, .to_group = to_group});
}

void MicroVm::resume(bool in_foreground) {
  link_->send(init_protocol::Resume{.in_foreground = in_foreground});
}

void MicroVm::expose_port(uint16_t port) {
  if (contains(plan_.published_ports, port)) return;
  plan_.published_ports.push_back(port);
  link_->send(wire_protocol::Expose{port});
}

void MicroVm::kill() {
  end_with(fail_with_errno(EPIPE, "the microVM was killed"));
}

// Freezing the relay is what stops writes to the layer, and that needs no cooperation from the
// guest.
bool MicroVm::freeze() {
  frozen_at_ms_ = steady_clock_ms();
  if (is_ending_) return false;
  qemu_.container().signal(SIGSTOP, false);
  return files().freeze();
}

void MicroVm::thaw() {
  if (!relay_.has_ended()) files().thaw();
  qemu_.container().resume(false);
}

// Waits for the guest's FUSE cache entries to expire. They age while it is frozen too.
void MicroVm::await_fresh_view() const {
  const int64_t left =
      frozen_at_ms_ + (wire_protocol::kChangingViewMs * 11 / 10) - steady_clock_ms();
  if (left > 0) poll(nullptr, 0, static_cast<int>(left));
}

bool MicroVm::has_killed_for_memory() const {
  return plan_.limits.memory_bytes && link_->memory_kills() > 0;
}

JsonObject MicroVm::protections() const {
  JsonObject json;
  json.text("hypervisor", "qemu").text("accel", choice_.is_emulated ? "tcg" : "kvm");
  json.flag("hypervisor_is_boundary", !choice_.is_emulated).text("kernel", choice_.kernel.version);
  json.number("guest_memory", static_cast<int64_t>(machine_.memory_bytes))
      .number("guest_cpus", static_cast<int64_t>(machine_.processors));
  json.raw("qemu", qemu_.container().protections().flag("own_seccomp", true).str());
  return json.raw("relay", files().protections().str());
}

}  // namespace redoubt::backend
