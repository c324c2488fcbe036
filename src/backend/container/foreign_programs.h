#pragma once

#include <sys/types.h>

// The seccomp filter kills a 32-bit program at its first system call, with no word of why.
namespace redoubt::backend {

// Of a process that we trace, and that is stopped at the end of its exec.
bool runs_32_bit_code(pid_t process);

// Starts a child that says why on the process's standard error, and ends within two seconds. Gives
// its id, or -1.
pid_t start_explaining_32_bit_kill(pid_t process);

}  // namespace redoubt::backend
