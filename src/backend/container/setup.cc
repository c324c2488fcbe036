// This code runs in the process that becomes the sandbox's init, while it still has capabilities
// in its new user namespace and a copy of the supervisor's memory. It gives up both before any
// program of the sandbox runs, but for root's own capabilities under --root. If a step fails, it
// tells the supervisor and exits.

#include "backend/container/setup.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "backend/container/kernel_filesystems.h"
#include "backend/container/lookups.h"
#include "backend/container/namespaces.h"
#include "backend/container/network.h"
#include "backend/container/root.h"
#include "backend/container/root_user.h"
#include "backend/container/splices.h"
#include "backend/container/streams.h"
#include "base/file.h"
#include "base/process.h"
#include "confine/capabilities.h"
#include "confine/landlock.h"
#include "confine/seccomp.h"
#include "ipc/init_messages.h"

namespace redoubt::backend {
namespace {

Result<> lower_limit(__rlimit_resource resource, rlim_t most) {
  rlimit limit{};
  TRY(check(getrlimit(resource, &limit), "cannot read a resource limit"));
  limit = {.rlim_cur = std::min(limit.rlim_cur, most), .rlim_max = std::min(limit.rlim_max, most)};
  return check(setrlimit(resource, &limit), "cannot set a resource limit");
}

Result<> lower_limits(const LaunchPlan& plan, const Proceed& settings) {
  // The kernel counts processes for each user namespace, so this is the sandbox's own count.
  TRY(lower_limit(RLIMIT_NPROC, settings.max_processes));
  TRY(lower_limit(RLIMIT_FSIZE, plan.limits.disk_bytes.value_or(RLIM_INFINITY)));
  // core_pattern may pipe a core dump to a program on the host.
  return lower_limit(RLIMIT_CORE, 0);
}

std::vector<confine::PathGrant> path_grants(const LaunchPlan& plan) {
  std::vector<confine::PathGrant> grants = {
      {.path = "/"},
      {.path = "/dev", .access = confine::PathAccess::kWriteExisting},
      {.path = "/proc", .access = confine::PathAccess::kWriteExisting}};
  for (const Mount& mount : plan.mounts) {
    using enum Mount::Kind;
    if (mount.kind == kWritable || mount.kind == kLayered || mount.kind == kMemory) {
      grants.push_back({.path = mount.target, .access = confine::PathAccess::kEverything});
    }
  }
  return grants;
}

// Order matters: a change of user clears the parent-death signal.
Result<> take_identity(const LaunchPlan& plan) {
  TRY(assume_identity(plan));
  TRY(check(prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot tie the sandbox's life to redoubt's"));
  TRY(check(setsid(), "cannot leave the user's terminal"));
  TRY(check_new_namespace(unshare(CLONE_NEWCGROUP), "cgroup"));
  return check(sethostname(net::kSandboxHostName.data(), net::kSandboxHostName.size()),
               "cannot set the host name");
}

// Order matters: each step needs something that a later one gives up.
Result<Fd> confine(const LaunchPlan& plan, const Proceed& settings) {
  TRY(lower_limits(plan, settings));
  // no_new_privs would disable sudo. Without it, Landlock and seccomp need CAP_SYS_ADMIN.
  TRY(plan.root_ids ? enter_inner_namespace(*plan.root_ids) : confine::drop_privileges());
  TRY(confine::restrict_paths(settings.landlock_version, path_grants(plan)));
  confine::SandboxFilter filter{.cpus_pinned = settings.cpus_pinned,
                                .has_root = plan.root_ids.has_value()};
  if (plan.traces_lookups) filter.also_watched = lookup_calls();
  if (settings.watches_sysinfo) filter.also_watched.push_back(SYS_sysinfo);
  if (plan.is_in_guest) std::ranges::copy(kSpliceCalls, std::back_inserter(filter.also_watched));
  Fd listener = TRY(confine::install_sandbox_filter(filter).map_error(explain_filter_failure));
  if (plan.root_ids) TRY(confine::set_capabilities(confine::root_capabilities()));
  return listener;
}

Result<> pass_descriptors(ipc::Channel& supervisor, const Fd& listener, const Directory& root,
                          const StreamEnds& ends, const Fd& segments,
                          const NetworkSockets& sockets) {
  std::vector<int> passed = {listener.get(), root.fd()};
  for (const Fd* end : {&ends.terminal, &ends.input, &ends.output, &ends.errors, &segments}) {
    if (*end) passed.push_back(end->get());
  }
  for (const int socket : sockets.descriptors()) passed.push_back(socket);
  return supervisor.send(Confined{.lists_segments = static_cast<bool>(segments)}, passed);
}

Result<> run_init(const Fd& program, ipc::Channel& supervisor, const std::vector<Fd>& streams) {
  std::vector<int> descriptors;
  descriptors.reserve(streams.size() + 1);
  for (const Fd& stream : streams) descriptors.push_back(stream.get());
  descriptors.insert(descriptors.begin() + init_protocol::kChannelFd, supervisor.fd());
  const Fd moved_program = TRY(duplicate(program.get(), static_cast<int>(descriptors.size())));
  supervisor = ipc::Channel(TRY(duplicate(supervisor.fd(), static_cast<int>(descriptors.size()))));
  descriptors[init_protocol::kChannelFd] = supervisor.fd();
  TRY(place_descriptors(descriptors));
  const Strings arguments = {"redoubt-init"};
  std::array<char*, 1> no_environment{};
  fexecve(moved_program.get(), c_strings(arguments).data(), no_environment.data());
  return fail_errno("cannot start the sandbox's init");
}

// One at a time, since recvmsg stops at the first message that carries descriptors.
Result<Fd> receive_descriptor(ipc::Channel& supervisor) {
  TRY(supervisor.receive<PassDescriptor>());
  std::vector<Fd> received = supervisor.take_descriptors();
  if (received.size() != 1) return fail("a descriptor for the sandbox was not received");
  return std::move(received[0]);
}

Result<> build_root(LaunchPlan& plan, const Proceed& settings, ipc::Channel& supervisor) {
  BareRoot bare = TRY(make_bare_root());
  if (!settings.limit_files.empty()) {
    const Fd writable = TRY(add_limit_files(bare.root, settings.limit_files));
    TRY(supervisor.send(LimitFilesMade{}, {writable.get()}));
  }
  if (!plan.extra_device.empty())
    TRY(add_device(TRY(bare.root.subdirectory("dev")), plan.extra_device));
  SetMounts set_mounts = TRY(supervisor.receive<SetMounts>());
  HostTrees cloned;
  for (const std::string& path : set_mounts.cloned_trees) {
    cloned[path] = TRY(receive_descriptor(supervisor));
  }
  plan.mounts = std::move(set_mounts.mounts);
  return enter_new_root(plan, std::move(bare), std::move(cloned),
                        [&] { return supervisor.send(LayersMade{}); });
}

// All that does not depend on the mounts comes first, while the supervisor works those out.
Result<> set_up(LaunchPlan& plan, ipc::Channel& supervisor) {
  const Proceed settings = TRY(supervisor.receive<Proceed>());
  TRY(take_identity(plan));
  if (!plan.root_ids) TRY(confine::drop_bounding_set());

  const NetworkSockets sockets = TRY(enter_new_network(plan));
  const mode_t users_mask = umask(022);
  TRY(build_root(plan, settings, supervisor));
  umask(users_mask);

  const Fd program = TRY(receive_descriptor(supervisor));
  const Directory root(TRY(open_file("/", O_PATH)), "/");
  const Streams streams = TRY(make_streams(plan.streams, root));
  // This file lists the System V segments of the IPC namespace that opened it. A kernel may be
  // built without it.
  const Fd segments = open_file("/proc/sysvipc/shm", O_RDONLY).value_or(Fd());
  // No path may be opened from here to the exec: with --trace-missing that call would wait for a
  // seccomp listener that the supervisor does not have yet.
  TRY(pass_descriptors(supervisor, TRY(confine(plan, settings)), root, streams.outer, segments,
                       sockets));
  return run_init(program, supervisor, streams.inner);
}

}  // namespace

void set_up_and_run_init(LaunchPlan plan, ipc::Channel supervisor) {
  const Error error = set_up(plan, supervisor).error();
  ignore_failure(supervisor.send(ipc::Failed::from(error)));
  _exit(125);
}

}  // namespace redoubt::backend
