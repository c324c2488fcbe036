#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

SyscallPolicy unpack_syscalls() {
  return git_syscalls();
}

}  // namespace redoubt::confine
