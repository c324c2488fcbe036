#include "gateway/confine.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "confine/capabilities.h"
#include "confine/gateway_descriptors.h"
#include "confine/landlock.h"
#include "confine/worker.h"
#include "gateway/limits.h"

namespace redoubt::gateway {
namespace {

// Each connection or request has one to its server, and idle ones stay open.
constexpr rlim_t kMaxDescriptors = 8 * kMaxConnections;

Result<> limit_resources() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_max, kMaxDescriptors);
  TRY(check(setrlimit(RLIMIT_NOFILE, &files), "cannot set a resource limit"));
  return confine::limit_memory_growth(kMaxMemory);
}

Result<> give_up_files_and_privileges() {
  TRY(limit_resources());
  TRY(confine::drop_privileges());
  return confine::restrict_paths(TRY(confine::landlock_version()), {});
}

}  // namespace

Result<> begin_relay_process(const char* name) {
  prctl(PR_SET_NAME, name);
  // Ctrl-C is for the command, which may carry on.
  setsid();
  ignore_failure(signal(SIGPIPE, SIG_IGN));
  return confine::hide_memory();
}

Result<> confine_gateway(uint64_t journal_limit) {
  // A record takes less room in the spool than in the journal. Only a subverted gateway meets this.
  constexpr uint64_t kSpoolSlack = 256 * kMiB;
  rlimit size{};
  getrlimit(RLIMIT_FSIZE, &size);
  size.rlim_cur = size.rlim_max =
      std::min<rlim_t>(size.rlim_cur, (2 * journal_limit) + kSpoolSlack);
  TRY(check(setrlimit(RLIMIT_FSIZE, &size), "cannot set a resource limit"));
  ignore_failure(signal(SIGXFSZ, SIG_IGN));
  TRY(or_fix(check(unshare(CLONE_NEWUSER | CLONE_NEWNET), "cannot leave the host's network"),
             "run redoubt doctor"));
  const Fd unconnected = TRY(own(socket(AF_UNIX, SOCK_STREAM, 0), "cannot open a socket"));
  TRY(check(dup2(unconnected.get(), confine::kUnconnectedFd), "cannot open a socket"));
  TRY(give_up_files_and_privileges());
  return confine::install_filter(confine::SyscallFilter::kGateway);
}

Result<> confine_publisher() {
  TRY(give_up_files_and_privileges());
  return confine::install_filter(confine::SyscallFilter::kPublisher);
}

}  // namespace redoubt::gateway
