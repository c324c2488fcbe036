#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

SyscallPolicy workspace_syscalls() {
  return git_syscalls();
}

}  // namespace redoubt::confine
