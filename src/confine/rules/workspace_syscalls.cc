#include <fcntl.h>
#include <linux/fs.h>
#include <sched.h>
#include <sys/prctl.h>

#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

// No call here makes a socket or a namespace, or signals or inspects another process. A worker's
// children, git and SQLite, have this filter beneath their own.
SyscallPolicy workspace_syscalls() {
  constexpr uint64_t kNewNamespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                      CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  return {
      .allowed = {
          {.why = "Files, which Landlock confines",
           .calls = "access chdir close close_range copy_file_range dup dup2 dup3 faccessat "
                    "faccessat2 fadvise64 fallocate fchdir fdatasync flock fstat fstatfs fsync "
                    "ftruncate getcwd getdents64 inotify_add_watch link linkat lseek lstat "
                    "memfd_create mkdir mkdirat mknodat newfstatat open openat openat2 pipe pipe2 "
                    "pread64 pwrite64 read readlink readlinkat rename renameat renameat2 rmdir "
                    "sendfile stat statfs statx symlink symlinkat sync_file_range syncfs umask "
                    "unlink unlinkat write writev"},
          {.why = "Modes, owners, times and overlay marks. Landlock does not confine these",
           .calls = "chmod fchmod fchmodat fchown fchownat fgetxattr flistxattr fremovexattr "
                    "fsetxattr getxattr lgetxattr listxattr llistxattr utimensat"},
          {.why = "Root writes in a running sandbox's view as that sandbox's user",
           .calls = "setfsgid setfsuid"},
          {.why = "Flags, locks and leases; F_SETOWN, which would aim signals, is left out",
           .calls = "fcntl",
           .when = {{.argument = 1,
                     .values = {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL,
                                F_GETLK, F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW, F_SETLEASE,
                                F_SETSIG},
                     .mask = UINT32_MAX}}},
          {.why = "Copying by reflink",
           .calls = "ioctl",
           .when = {{.argument = 1, .values = {FICLONE}, .mask = UINT32_MAX}}},
          {.why = "The channel to its parent, which is the only socket that it has",
           .calls = "recvmsg sendmsg"},
          {.why = "Children, in the same namespaces",
           .calls = "clone",
           .when = {{.argument = 0, .values = {0}, .mask = kNewNamespaces}}},
          {.why = "Starting a child, confining it further, and waiting for it",
           .calls = "execve getppid landlock_add_rule landlock_create_ruleset "
                    "landlock_restrict_self seccomp wait4"},
          {.why = "The same",
           .calls = "prctl",
           .when = {{.argument = 0,
                     .values = {PR_SET_PDEATHSIG, PR_SET_NO_NEW_PRIVS},
                     .mask = UINT32_MAX}}},
          {.why = "Its own limits alone",
           .calls = "prlimit64",
           .when = {{.argument = 0, .values = {0}, .mask = UINT32_MAX}}},
          {.why = "The C library",
           .calls = "arch_prctl brk clock_gettime clock_nanosleep exit exit_group futex getegid "
                    "geteuid getgid getpid getrandom gettid gettimeofday getuid madvise mmap "
                    "mprotect mremap munmap poll ppoll restart_syscall rseq rt_sigaction "
                    "rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield set_robust_list "
                    "set_tid_address sigaltstack sysinfo time uname"},
      }};
}

}  // namespace redoubt::confine
