#pragma once

#include <sys/types.h>

// The seccomp filter kills a 32-bit program at its first system call, with no word of why.
namespace redoubt::backend {

// The process must be in its ptrace exec stop.
bool runs_32_bit_code(pid_t process);

// Starts a child that explains the kill on the process's standard error, and ends within two
// seconds. Returns its pid, or -1.
pid_t start_explaining_32_bit_kill(pid_t process);

}  // namespace redoubt::backend
