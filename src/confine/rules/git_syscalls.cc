#include <fcntl.h>
#include <sched.h>

#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

// No call here makes a socket, reaches another process, or changes a file that is not open.
SyscallPolicy git_syscalls() {
  return {
      .refused = {{.why = "Landlock cannot confine these. They succeed and do nothing, since git "
                          "writes no reftable without them",
                   .calls = "chmod fchmod fchmodat",
                   .error = 0}},
      .allowed = {
          {.why = "Files, which Landlock confines",
           .calls =
               "access chdir close close_range dup dup2 dup3 faccessat faccessat2 "
               "fdatasync fstat fsync ftruncate getcwd getdents64 link linkat lseek lstat "
               "mkdir mkdirat newfstatat open openat pread64 pwrite64 read readlink readlinkat "
               "rename renameat renameat2 rmdir stat statx umask unlink unlinkat write writev"},
          {.why = "Flags of descriptors; F_SETOWN, which would aim signals, is left out",
           .calls = "fcntl",
           .when = {{.argument = 1,
                     .values = {F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL},
                     .mask = UINT32_MAX}}},
          {.why = "Threads, and no processes",
           .calls = "clone",
           .when = {{.argument = 0, .values = {CLONE_THREAD}, .mask = CLONE_THREAD}}},
          {.why = "Its own limits alone",
           .calls = "prlimit64",
           .when = {{.argument = 0, .values = {0}, .mask = UINT32_MAX}}},
          {.why = "Starting, and the C library",
           .calls = "arch_prctl brk clock_gettime execve exit exit_group futex getegid geteuid "
                    "getgid getpid getrandom gettid gettimeofday getuid madvise mmap mprotect "
                    "mremap munmap poll ppoll rseq rt_sigaction rt_sigprocmask rt_sigreturn "
                    "sched_getaffinity set_robust_list set_tid_address sigaltstack sysinfo time "
                    "uname"},
      }};
}

}  // namespace redoubt::confine
