#include "confine/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/file.h"
#include "confine/capabilities.h"
#include "confine/owner_access.h"

namespace redoubt::confine {
namespace {

Result<> lower_limit(__rlimit_resource resource, std::optional<uint64_t> most) {
  if (!most) return {};
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_cur, *most);
  return check(setrlimit(resource, &limit), "cannot set a resource limit");
}

}  // namespace

Result<Worker> Worker::start(const WorkerSpec& spec) {
  FdPair sockets = TRY(make_socket_pair());
  Program program{.path = "/proc/self/exe",
                  .arguments = {"redoubt", spec.role},
                  .environment = spec.environment,
                  .descriptors = {-1, -1, -1, sockets.second.get()}};
  program.descriptors.insert(program.descriptors.end(), spec.descriptors.begin(),
                             spec.descriptors.end());
  const Environment own = current_environment();
  for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (own.contains(name)) program.environment[name] = own.at(name);
  }
  const OwnerAccess access = TRY(OwnerAccess::open(spec.reaches_any_owner));
  // Above the numbers that the worker's own descriptors take.
  const auto count = static_cast<int>(program.descriptors.size());
  const Fd owners = access.fd() < 0 ? Fd() : TRY(duplicate(access.fd(), count));
  if (owners) program.prepare = [&] { return OwnerAccess::enter_before_exec(owners.get()); };
  const pid_t pid = TRY(or_fix(located(spawn(program), concat("cannot start ", spec.name)),
                               "check that there is room for another process, and try again"));
  return Worker(spec.name, pid, std::move(sockets.first));
}

Worker::Worker(Worker&& other) noexcept
    : name_(other.name_),
      pid_(std::exchange(other.pid_, 0)),
      status_(other.status_),
      channel_(std::move(other.channel_)) {}

Worker::~Worker() {
  end();
}

int Worker::end() {
  if (pid_ == 0) return status_;
  kill(pid_, SIGKILL);
  // Its children too: no filter lets them leave its process group.
  kill(-pid_, SIGKILL);
  status_ = wait_for_exit(std::exchange(pid_, 0));
  return status_;
}

Error Worker::explain(Error error) {
  if (!error.is_hang_up()) return error;
  const int status = end();
  const char* signal_name = status > 128 ? sigdescr_np(status - 128) : nullptr;
  return {concat(name_, " ended early: ",
                 signal_name != nullptr ? lower_case(signal_name) : concat("status ", status)),
          "it may have run out of memory; if that cannot be, report this as a bug"};
}

ipc::Channel begin_worker(const char* process_name) {
  prctl(PR_SET_NAME, process_name);
  // With no controlling terminal, it can neither type into one nor get its Ctrl-C.
  setsid();
  ignore_failure(signal(SIGPIPE, SIG_IGN));
  ignore_failure(signal(SIGXFSZ, SIG_IGN));
  fcntl(kWorkerChannelFd, F_SETFD, FD_CLOEXEC);
  return ipc::Channel(Fd(kWorkerChannelFd));
}

Result<> limit_memory_growth(uint64_t bytes) {
  constexpr size_t kDataPagesField = 5;
  const Strings sizes = split(TRY(read_file("/proc/self/statm")), ' ');
  const uint64_t pages = parse_unsigned(sizes.at(kDataPagesField)).value_or(0);
  return lower_limit(RLIMIT_DATA, (pages * sysconf(_SC_PAGESIZE)) + bytes);
}

Result<> confine_worker(const Confinement& confinement) {
  if (confinement.memory_bytes) TRY(limit_memory_growth(*confinement.memory_bytes));
  TRY(lower_limit(RLIMIT_CPU, confinement.cpu_seconds));
  TRY(lower_limit(RLIMIT_FSIZE, confinement.file_bytes));
  TRY(lower_limit(RLIMIT_CORE, 0));
  TRY(confinement.keeps_file_capabilities ? keep_only_file_capabilities() : drop_privileges());
  TRY(restrict_paths(TRY(landlock_version()), confinement.paths));
  return install_filter(confinement.filter);
}

}  // namespace redoubt::confine
