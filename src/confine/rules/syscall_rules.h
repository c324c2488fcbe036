#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Which system calls each kind of process may make. These tables are compiled to BPF at build
// time. A call that no rule allows fails with ENOSYS, as on a kernel that does not have it.
namespace redoubt::confine {

// Matches if the argument, after masking, is one of the values.
struct ArgumentTest {
  unsigned argument = 0;
  std::vector<uint64_t> values;
  uint64_t mask = UINT64_MAX;
};

struct SyscallRule {
  std::string_view why;
  std::string_view calls;  // names; each applies on the architectures that have it
  std::vector<ArgumentTest> when;
  int error = 0;  // the errno of a refusal
};

struct SyscallPolicy {
  std::vector<SyscallRule> refused;  // checked first
  std::vector<SyscallRule>
      watched;  // SECCOMP_RET_USER_NOTIF: they continue once the supervisor has seen them
  std::vector<SyscallRule> allowed;
};

SyscallPolicy sandbox_syscalls();
// The same for a sandbox whose CPU limit is enforced by CPU affinity, which it must not widen.
SyscallPolicy pinned_sandbox_syscalls();
// For a worker that uses only the descriptors that it was given.
SyscallPolicy stream_syscalls();
SyscallPolicy gateway_syscalls();
SyscallPolicy publisher_syscalls();
// For git and SQLite, while they read files that a sandbox wrote.
SyscallPolicy git_syscalls();
SyscallPolicy unpack_syscalls();
SyscallPolicy pack_syscalls();
SyscallPolicy workspace_syscalls();

}  // namespace redoubt::confine
