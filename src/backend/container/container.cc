#include "backend/container/container.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "backend/container/foreign_acls.h"
#include "backend/container/host_trees.h"
#include "backend/container/lookups.h"
#include "backend/container/redirect.h"
#include "backend/container/renames.h"
#include "backend/container/setup.h"
#include "backend/container/splices.h"
#include "base/embedded.h"
#include "base/process.h"
#include "confine/capabilities.h"
#include "confine/landlock.h"

EMBEDDED_FILE(init_program)

namespace redoubt::backend {
namespace {

template <typename T>
Result<T> explained(Result<T> result) {
  return std::move(result).map_error(explain_namespace_failure);
}

// The kernel tends to queue a child behind its parent, and both have work to do. It stays free to
// move the child again.
Result<> move_to_another_cpu(pid_t child) {
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof all, &all) < 0) return {};
  cpu_set_t others = all;
  CPU_CLR(sched_getcpu(), &others);
  if (sched_setaffinity(child, sizeof others, &others) < 0) return {};
  return check(sched_setaffinity(child, sizeof all, &all), "cannot give the sandbox its CPUs");
}

// For bytes of our own program that have been copied, and are not needed again.
void let_go_of_pages(std::string_view bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t skipped = page - (reinterpret_cast<uintptr_t>(bytes.data()) % page);
  madvise(const_cast<char*>(&bytes[skipped]), (bytes.size() - skipped) / page * page,
          MADV_DONTNEED);
}

// overlayfs checks its "volatile" marker (work/incompat) only at mount time. Removing it now, while
// the child is still setting up, saves time at teardown.
void remove_volatile_marks(const std::vector<Mount>& mounts) {
  for (const Mount& mount : mounts) {
    if (mount.kind != Mount::Kind::kLayered) continue;
    const auto work = Directory::open(mount.work);
    if (work && change_mode(work->fd(), "work", S_IRWXU))
      ignore_failure(work->remove("work/incompat"));
  }
}

}  // namespace

Result<std::unique_ptr<Container>> Container::launch(LaunchPlan plan) {
  std::unique_ptr<Container> container(new Container(std::move(plan)));
  FdPair ends = TRY(explained(make_socket_pair()));
  container->init_ =
      TRY(fork_into_namespaces(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS));
  if (container->init_.pid == 0) {
    ends.first.close();
    set_up_and_run_init(std::move(container->plan_), ipc::Channel(std::move(ends.second)));
  }
  ends.second.close();
  container->channel_ = ipc::Channel(std::move(ends.first));
  TRY(container->with_childs_cause(container->proceed()));
  return container;
}

// If the child has failed already, our own error is only a consequence, so report the child's.
Result<> Container::with_childs_cause(Result<> step) {
  if (step) return step;
  if (cgroups_.has_killed_for_memory()) {
    return fail("the memory limit is too low for a sandbox to start", "raise --memory");
  }
  if (wait_for(channel_.fd(), POLLIN, 0)) {
    for (const ipc::Frame& frame : channel_.receive_ready().value_or(std::vector<ipc::Frame>())) {
      if (const auto failed = ipc::decode<ipc::Failed>(frame)) step = Failure(failed->error());
    }
  }
  return explained(std::move(step));
}

Result<> Container::proceed() {
  TRY(move_to_another_cpu(init_.pid));
  TRY(plan_.root_ids ? confine::write_id_map(init_.pid, *plan_.root_ids)
                     : map_identity(init_.pid, plan_.inside, plan_.on_host));
  if (plan_.root_ids) set_owner_access(TRY(confine::OwnerAccess::of_process(init_.pid)));
  mechanisms_ = TRY(enforce_limits(plan_, init_.pid, cgroups_, cpus_));
  if (plan_.shows_limits) limit_view_ = LimitView(plan_.limits, cpus_.cpus());
  landlock_version_ = TRY(confine::landlock_version());
  return channel_.send(
      Proceed{.max_processes = plan_.limits.pids.value_or(kDefaultMaxProcesses) + 1,
              .landlock_version = landlock_version_,
              .cpus_pinned = mechanisms_.cpus == "affinity",
              .watches_sysinfo = limit_view_.shows_memory(),
              .limit_files = limit_view_.first_files()});
}

Result<> Container::set_mounts() {
  const HostTrees cloned = plan_.runs_as_another_user ? TRY(clone_host_trees(plan_)) : HostTrees();
  SetMounts message{.mounts = plan_.mounts};
  for (const auto& [path, tree] : cloned) message.cloned_trees.push_back(path);
  TRY(channel_.send(message));
  for (const auto& [path, tree] : cloned) TRY(channel_.send(PassDescriptor{}, {tree.get()}));

  const Fd program =
      TRY(or_fix(memory_file(init_program(), true),
                 "redoubt runs its init from memory: vm.memfd_noexec must be below 2"));
  let_go_of_pages(init_program());
  return channel_.send(PassDescriptor{}, {program.get()});
}

Result<> Container::confine(std::vector<Mount> mounts) {
  plan_.mounts = TRY(check_layout(std::move(mounts)));
  return with_childs_cause(set_mounts().and_then([this] { return wait_until_confined(); }));
}

Container::~Container() {
  if (!init_.handle) return;
  kill();
  // The init cannot finish dying until every thread that we trace has been reaped.
  while (!wait_for(init_.handle.get(), POLLIN, 1)) {
    while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
    }
  }
  siginfo_t ignored{};
  waitid(P_PIDFD, init_.handle.get(), &ignored, WEXITED | WNOHANG);
}

Result<> Container::wait_until_confined() {
  if (limit_view_.has_files()) {
    TRY(channel_.receive<LimitFilesMade>());
    limit_view_.attach(Directory(std::move(channel_.take_descriptors().at(0)), "/sys/fs"));
  }
  TRY(channel_.receive<LayersMade>());
  remove_volatile_marks(plan_.mounts);
  const Confined confined = TRY(channel_.receive<Confined>());
  std::vector<Fd> passed = channel_.take_descriptors();
  size_t taken = 0;
  const auto next = [&] { return std::move(passed.at(taken++)); };
  calls_ = std::make_unique<CallListener>(next());
  root_ = Directory(next(), "/");
  for (Fd* end : streams_.called_for(plan_.streams)) *end = next();
  if (confined.lists_segments) segments_ = next();
  passed.erase(passed.begin(), passed.begin() + static_cast<ptrdiff_t>(taken));
  network_ = NetworkSockets::from(std::move(passed));

  // The child's execve of the init is the first seccomp notification.
  std::array<pollfd, 2> waits{
      {{.fd = calls_->fd(), .events = POLLIN}, {.fd = channel_.fd(), .events = POLLIN}}};
  TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1));
  if (const auto exec = calls_->receive()) calls_->let_continue(exec->id);
  return {};
}

Result<> Container::start(const init_protocol::Start& command, EventLoop& loop,
                          SandboxEvents events) {
  loop_ = &loop;
  events_ = std::move(events);
  tracer_ = std::make_unique<Tracer>(init_.pid, owner_access(), events_.on_exec);
  TRY(with_childs_cause(send_command(command)));
  watch_calls();
  if (limit_view_.changes()) refresh_limit_view();
  loop.watch(channel_.fd(), [this] {
    if (auto handled = explained(handle_messages()); !handled) finish(Failure(handled.error()));
  });
  return {};
}

// The init's C library looks up a path before the init reads anything. If that call waited for us
// while we were blocked sending a long command, the two would deadlock.
Result<> Container::send_command(const init_protocol::Start& command) {
  if (!plan_.traces_lookups) return channel_.send(command);
  Result<> sent;
  std::atomic<bool> is_done = false;
  std::thread sender([&] {
    sent = channel_.send(command);
    is_done = true;
  });
  while (!is_done) {
    if (wait_for(calls_->fd(), POLLIN, 1)) handle_call();
  }
  sender.join();
  return sent;
}

JobHost* Container::jobs() {
  const auto init_is_free = [this] { return !is_frozen_ && renames_waiting_.empty(); };
  if (!jobs_) {
    jobs_ = std::make_unique<ContainerJobs>(
        ContainerJobs::Parts{channel_, root_, plan_, cgroups_, init_.pid, init_is_free});
  }
  return jobs_.get();
}

void Container::refresh_limit_view() {
  limit_view_.refresh(mechanisms_.memory == "watchdog" ? memory_last_counted_
                                                       : cgroups_.memory_in_use());
  loop_->after(LimitView::kRefreshMs, [this] { refresh_limit_view(); });
}

void Container::watch_calls() {
  loop_->watch(calls_->fd(), [this] { handle_call(); });
}

void Container::note_lookup(const WatchedCall& call) {
  const std::string path = path_missed_by(call, root_);
  if (missing_.add(path) && events_.on_missing) events_.on_missing(path);
}

void Container::handle_call() {
  const auto call = calls_->receive();
  if (!call) return;
  if (plan_.traces_lookups && call->thread != init_.pid) note_lookup(*call);
  if (splices_pipe_and_file(*call)) return calls_->refuse(call->id, EINVAL);
  if (call->sets_attribute()) {
    mend_acl(*call, *calls_, plan_.inside);
  } else if (call->thread == init_.pid) {
    // The init's own renames are the copy-ups that we asked for.
  } else if (call->number == SYS_sysinfo) {
    if (limit_view_.answer_sysinfo(*call, calls_->fd())) return;
  } else if (call->is_exec()) {
    tracer_->follow_exec(*call);
  } else if (call->is_rename() && !copy_ups_for(*call).empty()) {
    renames_waiting_.push_back(*call);
    if (renames_waiting_.size() == 1) ask_for_copy_up();
    return;
  }
  calls_->let_continue(call->id);
}

Strings Container::copy_ups_for(const WatchedCall& call) const {
  if (renames_a_file(call, root_)) return {};
  const auto find = [&]() -> Result<Strings> {
    return directories_to_copy_up(call, root_, plan_.mounts);
  };
  return owner_access().run(find).value_or(Strings());
}

// One at a time, so that the messages cannot fill the channel and block the supervisor.
void Container::ask_for_copy_up() {
  for (; !renames_waiting_.empty(); renames_waiting_.pop_front()) {
    const WatchedCall& call = renames_waiting_.front();
    const init_protocol::CopyUp request{call.id, copy_ups_for(call)};
    if (!request.directories.empty() && channel_.send(request)) return;
    calls_->let_continue(call.id);
  }
  if (jobs_) jobs_->send_waiting();
}

Result<> Container::handle_messages() {
  using namespace init_protocol;
  for (const ipc::Frame& frame : TRY(channel_.receive_ready())) {
    if (frame.type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
    if (jobs_ && TRY(jobs_->take(frame))) continue;
    if (frame.type == Stopped::kType) {
      events_.on_stopped(TRY(ipc::decode<Stopped>(frame)).signal);
    } else if (frame.type == CopyUp::kType) {
      calls_->let_continue(TRY(ipc::decode<CopyUp>(frame)).call);
      if (!renames_waiting_.empty()) renames_waiting_.pop_front();
      ask_for_copy_up();
    } else {
      finish(TRY(ipc::decode<Exited>(frame)));
      break;
    }
  }
  return {};
}

void Container::finish(Result<init_protocol::Exited> outcome) {
  loop_->forget(channel_.fd());
  loop_->forget(calls_->fd());
  if (!outcome) {
    kill();
    while (!wait_for(init_.handle.get(), POLLIN, 1)) collect_children();
  }
  init_is_alone_ = outcome.has_value();
  events_.on_ended(std::move(outcome));
}

void Container::collect_children() {
  tracer_->collect();
}

Result<> Container::open_network() const {
  return redirect_to_gateway(network_.netfilter, plan_.address_pool);
}

void Container::signal(int number, bool to_group) {
  ignore_failure(channel_.send(init_protocol::Signal{.number = number, .to_group = to_group}));
}

void Container::resume(bool in_foreground) {
  ignore_failure(channel_.send(init_protocol::Resume{.in_foreground = in_foreground}));
}

void Container::kill() {
  syscall(SYS_pidfd_send_signal, init_.handle.get(), SIGKILL, nullptr, 0);
}

bool Container::abandon() {
  if (init_is_alone_ && !cgroups_.are_ours_to_remove()) init_.handle.close();
  return !init_.handle;
}

bool Container::freeze() {
  is_frozen_ = true;
  if (!renames_waiting_.empty()) return false;
  loop_->forget(calls_->fd());
  return tracer_->freeze();
}

void Container::thaw() {
  tracer_->thaw();
  watch_calls();
  is_frozen_ = false;
  if (jobs_) jobs_->send_waiting();
}

uint64_t Container::memory_in_use(uint64_t limit) const {
  const auto count = [&]() -> Result<uint64_t> {
    return backend::memory_in_use(plan_, init_.pid, root_, segments_, limit);
  };
  // The sandbox can leave no room for another process, and then most of it can still be counted.
  memory_last_counted_ = *owner_access().run(count).or_else([&](const Error&) { return count(); });
  return memory_last_counted_;
}

JsonObject Container::protections() const {
  JsonObject json;
  json.texts("namespaces", {"user", "mount", "pid", "network", "ipc", "uts", "cgroup"});
  json.number("uid", plan_.inside.uid).number("host_uid", plan_.on_host.uid);
  if (plan_.root_ids) json.number("first_subordinate_uid", plan_.root_ids->users.first);
  json.texts("capabilities", plan_.root_ids ? confine::root_capability_names() : Strings());
  json.flag("no_new_privs", !plan_.root_ids).flag("seccomp", true);
  return json.number("landlock", landlock_version_);
}

}  // namespace redoubt::backend
