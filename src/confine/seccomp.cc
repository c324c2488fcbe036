#include "confine/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "base/embedded.h"

EMBEDDED_FILE(sandbox_filter)
EMBEDDED_FILE(pinned_sandbox_filter)
EMBEDDED_FILE(gateway_filter)
EMBEDDED_FILE(publisher_filter)
EMBEDDED_FILE(git_filter)
EMBEDDED_FILE(stream_filter)
EMBEDDED_FILE(unpack_filter)
EMBEDDED_FILE(workspace_filter)

namespace redoubt::confine {
namespace {

constexpr std::string_view kFailure = "cannot install the seccomp filter";

long install(std::string_view filter, unsigned long flags) {
  sock_fprog program{.len = static_cast<unsigned short>(filter.size() / sizeof(sock_filter)),
                     .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(filter.data()))};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

}  // namespace

// Sends each SECCOMP_RET_ALLOW to a tail that picks out `calls`. A refused call never gets there.
std::string also_watching(std::string_view filter, std::span<const uint32_t> calls) {
  std::vector<sock_filter> program(filter.size() / sizeof(sock_filter));
  std::memcpy(program.data(), filter.data(), filter.size());
  for (size_t at = 0; at < program.size(); ++at) {
    if (program[at].code == (BPF_RET | BPF_K) && program[at].k == SECCOMP_RET_ALLOW)
      program[at] = BPF_STMT(BPF_JMP | BPF_JA, static_cast<uint32_t>(program.size() - at - 1));
  }
  program.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)));
  for (const uint32_t call : calls) {
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
  }
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

Result<Fd> install_sandbox_filter(bool cpus_pinned, std::span<const uint32_t> also_watched) {
  const std::string_view filter = cpus_pinned ? pinned_sandbox_filter() : sandbox_filter();
  // WAIT_KILLABLE_RECV: once the supervisor has received a call, only a fatal signal may end its
  // wait. The exec tracer interrupts the caller at that point.
  auto listener =
      own(install(also_watched.empty() ? filter : also_watching(filter, also_watched),
                  SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV),
          kFailure);
  const bool taken = !listener && listener.error().errno_value == EBUSY;
  return or_fix(std::move(listener),
                taken ? "run redoubt outside the container or sandbox that already watches it"
                      : "use Linux 5.19 or later, built with CONFIG_SECCOMP_FILTER");
}

Result<> install_filter(SyscallFilter filter) {
  // In the order of SyscallFilter.
  const std::array programs = {stream_filter(), gateway_filter(), publisher_filter(),
                               git_filter(),    unpack_filter(),  workspace_filter()};
  return check(install(programs.at(static_cast<size_t>(filter)), 0), kFailure);
}

}  // namespace redoubt::confine
