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
EMBEDDED_FILE(pack_filter)
EMBEDDED_FILE(workspace_filter)

namespace redoubt::confine {
namespace {

constexpr std::string_view kFailure = "cannot install the seccomp filter";

long install(std::string_view filter, unsigned long flags) {
  sock_fprog program{.len = static_cast<unsigned short>(filter.size() / sizeof(sock_filter)),
                     .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(filter.data()))};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

using Instructions = std::vector<sock_filter>;

// Sends each SECCOMP_RET_ALLOW to `tail`, which starts with the call's number loaded, and allows
// the call if it runs to its end. A refused call never gets there.
std::string with_tail(std::string_view filter, const Instructions& tail) {
  Instructions program(filter.size() / sizeof(sock_filter));
  std::memcpy(program.data(), filter.data(), filter.size());
  for (size_t at = 0; at < program.size(); ++at) {
    if (program[at].code == (BPF_RET | BPF_K) && program[at].k == SECCOMP_RET_ALLOW)
      program[at] = BPF_STMT(BPF_JMP | BPF_JA, static_cast<uint32_t>(program.size() - at - 1));
  }
  program.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)));
  program.insert(program.end(), tail.begin(), tail.end());
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

// `steps` must end in a return.
void add_case(Instructions& tail, uint32_t call, const Instructions& steps) {
  tail.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, static_cast<uint8_t>(steps.size())));
  tail.insert(tail.end(), steps.begin(), steps.end());
}

// The lower half, on our little-endian architectures.
sock_filter load_argument(uint32_t index) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                  static_cast<uint32_t>(offsetof(seccomp_data, args) + (index * sizeof(uint64_t))));
}

}  // namespace

std::string also_watching(std::string_view filter, std::span<const uint32_t> calls) {
  Instructions tail;
  for (const uint32_t call : calls)
    add_case(tail, call, {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)});
  return with_tail(filter, tail);
}

std::string for_one_user(std::string_view filter, uid_t uid, gid_t gid) {
  // Each with the index of its uid, which its gid follows.
  constexpr std::pair<uint32_t, uint32_t> kChownCalls[] = {
#ifdef SYS_chown
      {SYS_chown, 1},
      {SYS_lchown, 1},
#endif
      {SYS_fchown, 1},
      {SYS_fchownat, 2}};
  Instructions tail;
  for (const auto& [call, index] : kChownCalls) {
    add_case(tail, call,
             {load_argument(index), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UINT32_MAX, 1, 0),
              BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, uid, 0, 4), load_argument(index + 1),
              BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UINT32_MAX, 1, 0),
              BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, gid, 0, 1),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)});
  }
  return with_tail(filter, tail);
}

std::string watching_acls(std::string_view filter) {
  // A header of 4 bytes and entries of 8. cp sets an ACL of three entries on every file; one that
  // names a user or a group has at least five.
  constexpr uint32_t kSmallestNamingAcl = 44;
  Instructions tail;
  for (const uint32_t call : {SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr}) {
    add_case(tail, call,
             {load_argument(3), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kSmallestNamingAcl, 0, 3),
              BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 7), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 4, 0, 1),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
              BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  }
  return with_tail(filter, tail);
}

Result<Fd> install_sandbox_filter(const SandboxFilter& wanted) {
  std::string filter =
      watching_acls(wanted.cpus_pinned ? pinned_sandbox_filter() : sandbox_filter());
  if (!wanted.has_root) filter = for_one_user(filter, geteuid(), getegid());
  if (!wanted.also_watched.empty()) filter = also_watching(filter, wanted.also_watched);
  // WAIT_KILLABLE_RECV: once the supervisor has received a call, only a fatal signal may end its
  // wait. The exec tracer interrupts the caller at that point.
  auto listener = own(
      install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV),
      kFailure);
  const bool taken = !listener && listener.error().errno_value == EBUSY;
  return or_fix(std::move(listener),
                taken ? "run redoubt outside the container or sandbox that already watches it"
                      : "use Linux 5.19 or later, built with CONFIG_SECCOMP_FILTER");
}

Result<> install_filter(SyscallFilter filter) {
  // In the order of SyscallFilter.
  const std::array programs = {stream_filter(), gateway_filter(), publisher_filter(), git_filter(),
                               unpack_filter(), pack_filter(),    workspace_filter()};
  return check(install(programs.at(static_cast<size_t>(filter)), 0), kFailure);
}

}  // namespace redoubt::confine
