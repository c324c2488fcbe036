#include "backend/microvm/guest/guest_agent.h"

#include <fcntl.h>
#include <linux/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "backend/container/container.h"
#include "backend/microvm/guest/modules.h"
#include "backend/microvm/guest/views.h"
#include "backend/microvm/guest_agent_messages.h"

namespace redoubt::backend {
namespace {

using namespace init_protocol;
using namespace guest_agent_protocol;
using wire_protocol::Serve;
using wire_protocol::StreamKind;

constexpr uint64_t kShortQueue = 4;
constexpr int64_t kPauseMs = 2;
constexpr int kMostPauses = 1000;

Result<> seed_randomness(const std::string& seed) {
  const Fd device = TRY(open_file("/dev/urandom", O_WRONLY));
  TRY(write_all(device.get(), seed));
  int bits = static_cast<int>(seed.size()) * 8;
  TRY(check(ioctl(device.get(), RNDADDTOENTCNT, &bits), "cannot seed the guest's randomness"));
  return check(ioctl(device.get(), RNDRESEEDCRNG), "cannot seed the guest's randomness");
}

// The sandbox inherits these, as it would from the user's shell.
Result<> take_settings(const SetUp& settings) {
  umask(settings.umask);
  const rlimit files{.rlim_cur = std::min<rlim_t>(settings.open_files, kMiB),
                     .rlim_max = std::min<rlim_t>(settings.most_open_files, kMiB)};
  TRY(check(setrlimit(RLIMIT_NOFILE, &files), "cannot set the limit on open files"));
  return seed_randomness(settings.random_seed);
}

Result<LaunchPlan> make_plan(const SetUp& settings) {
  const auto limit = [](uint64_t value) {
    return value == 0 ? std::nullopt : std::optional(value);
  };
  const Identity identity{.uid = settings.uid, .gid = settings.gid};
  const std::optional<confine::IdMap>& ids = settings.root_ids;
  return LaunchPlan{
      .host_mounts = TRY(read_mount_table()),
      .inside = identity,
      .on_host = ids ? Identity{ids->users.own_on_host, ids->groups.own_on_host} : identity,
      .runs_as_another_user = true,
      .root_ids = ids,
      .streams = settings.streams.unpacked(),
      .limits = {.memory_bytes = limit(settings.memory_bytes),
                 .pids = limit(settings.pids),
                 .disk_bytes = limit(settings.disk_bytes)},
      .routed_ports = settings.routed_ports,
      .published_ports = settings.published_ports,
      .address_pool = settings.address_pool,
      .traces_lookups = settings.traces_lookups,
      .is_in_guest = true};
}

// A failed send is ignored: it means that the pump has exited, which ends the machine.
class GuestAgent {
 public:
  explicit GuestAgent(ipc::Channel& pump) : pump_(pump) {}

  Result<> run() {
    TRY(set_up(TRY(pump_.receive<SetUp>())));
    const Fd children = TRY(watch_children());
    TRY(start(TRY(pump_.receive<Start>())));
    const auto take_orders = [this](Result<std::vector<ipc::Frame>> frames) -> Result<> {
      for (const ipc::Frame& frame : TRY(std::move(frames))) TRY(obey(frame));
      return {};
    };
    TRY(take_orders(pump_.buffered_frames()));
    loop_.watch(pump_.fd(), [&] { note(take_orders(pump_.receive_ready())); });
    while (state_) loop_.turn();
    return state_;
  }

 private:
  void note(const Result<>& step) {
    if (state_) state_ = step;
  }

  Result<> set_up(const SetUp& settings) {
    TRY(take_settings(settings));
    container_ = TRY(Container::launch(TRY(make_plan(settings))));
    TRY(container_->confine(settings.mounts));
    if (container_->landlock_version() == 0) return fail("the guest's kernel has no Landlock");
    if (container_->limit_mechanisms().memory == "watchdog")
      return fail("the guest's kernel cannot limit memory");
    attach(0, container_->take_streams(), settings.streams.unpacked());
    serve(Serve::What::kNamespace, container_->init_handle());
    for (const Fd& watcher : container_->take_stray_watchers())
      serve(Serve::What::kStrayWatcher, watcher);
    watch_network(true);
    return pump_.send(Ready{});
  }

  Result<Fd> watch_children() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    Fd children = TRY(own(signalfd(-1, &signals, SFD_CLOEXEC), "cannot watch for children"));
    loop_.watch(children.get(), [this, fd = children.get()] {
      if (signalfd_siginfo info{}; read(fd, &info, sizeof info) > 0) container_->collect_children();
    });
    return children;
  }

  Result<> start(const Start& command) {
    container_->jobs()->watch_jobs(
        {.on_stopped = [this](const JobStopped& stop) { note(pump_.send(stop)); },
         .on_ended = [this](const JobEnded& ending) { report_end(ending.job, ending); }});
    const auto on_ended = [this](const Result<Exited>& outcome) {
      if (outcome) return report_end(0, *outcome);
      note(Failure(outcome.error()));
    };
    return container_->start(
        command, loop_,
        {.on_exec =
             [this](const ExecRecord& exec) { return pump_.send(Executed{exec}).has_value(); },
         .on_stopped = [this](int signal) { note(pump_.send(Stopped{signal})); },
         .on_ended = on_ended,
         .on_missing = [this](const std::string& path) { note(pump_.send(Missed{path})); }});
  }

  void serve(Serve::What what, const Fd& fd) { note(pump_.send(Serve{what}, {fd.get()})); }

  // The network's kernel modules are loaded only when the sandbox first uses it.
  void watch_network(bool is_wanted) {
    const NetworkSockets& network = container_->network();
    std::vector<int> sockets = {network.dns.get()};
    for (const Fd& listener : network.listeners) sockets.push_back(listener.get());
    for (const int socket : sockets) {
      loop_.forget(socket);
      if (is_wanted) loop_.watch(socket, [this] { note(open_network()); });
    }
  }

  Result<> open_network() {
    watch_network(false);
    TRY(load_modules("network"));
    TRY(container_->open_network());
    serve(Serve::What::kDns, container_->network().dns);
    for (const Fd& listener : container_->network().listeners)
      serve(Serve::What::kListener, listener);
    container_->close_network();
    return {};
  }

  void attach(uint64_t job, StreamEnds ends, const StreamPlan& plan) {
    for (Fd* end : ends.called_for(plan)) {
      // The host waits for every stream, even those of a job that could not be started.
      if (!*end) *end = open_file("/dev/null", O_RDWR).value_or(Fd());
      const Slot slot = slot_of(ends, end);
      const StreamKind kind = slot == Slot::kTerminal ? StreamKind::kTerminal
                              : slot == Slot::kInput  ? StreamKind::kSink
                                                      : StreamKind::kSource;
      note(pump_.send(wire_protocol::Attach{stream_of(job, slot), kind}, {end->get()}));
    }
  }

  // Dirty mmap pages are still being written back after their process has exited. Other jobs may
  // keep the filesystem busy, so a job's end waits only while FUSE requests are queued, and not for
  // ever.
  template <typename Ending>
  void report_end(uint64_t job, const Ending& ending, int pauses = 0) {
    const uint64_t unanswered = unanswered_requests();
    if (job == 0 ? unanswered > 0 : unanswered > kShortQueue && pauses < kMostPauses) {
      loop_.after(kPauseMs, [=, this] { report_end(job, ending, pauses + 1); });
      return;
    }
    for (const Slot slot : {Slot::kTerminal, Slot::kOutput, Slot::kErrors})
      note(pump_.send(wire_protocol::Mark{stream_of(job, slot)}));
    note(pump_.send(MemoryKills{container_->jobs()->memory_kills()}));
    note(pump_.send(ending));
  }

  Result<> obey(const ipc::Frame& frame) {
    if (frame.type == Signal::kType) {
      const Signal signal = TRY(ipc::decode<Signal>(frame));
      container_->signal(signal.number, signal.to_group);
    } else if (frame.type == Resume::kType) {
      container_->resume(TRY(ipc::decode<Resume>(frame)).in_foreground);
    } else if (frame.type == SteerJob::kType) {
      container_->jobs()->steer_job(TRY(ipc::decode<SteerJob>(frame)));
    } else {
      const BeginJob order = TRY(ipc::decode<BeginJob>(frame));
      const uint64_t job = order.job.job;
      auto ends = container_->jobs()->start_job(order.job, order.streams.unpacked());
      attach(job, ends ? std::move(*ends) : StreamEnds(), order.streams.unpacked());
      if (!ends) report_end(job, JobEnded{.job = job, .failure = ends.error().message});
    }
    return {};
  }

  ipc::Channel& pump_;
  EventLoop loop_;
  std::unique_ptr<Container> container_;
  Result<> state_;
};

}  // namespace

void run_guest_agent(ipc::Channel pump) {
  GuestAgent guest_agent(pump);
  ignore_failure(pump.send(ipc::Failed::from(guest_agent.run().error())));
  // Do not exit: the pump would take that for a crash, and this message has yet to reach the host.
  while (true) pause();
}

}  // namespace redoubt::backend
