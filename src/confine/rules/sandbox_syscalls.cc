#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>

#include <cerrno>

#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {
namespace {

// The kernel ignores the upper half of an int argument, so a refusal has to ignore it too.
constexpr uint64_t kInt = UINT32_MAX;
constexpr uint64_t kSocketTypeBits = 0xf;

std::vector<uint64_t> other_socket_families() {
  std::vector<uint64_t> families;
  for (uint64_t family = 0; family < AF_MAX; ++family) {
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6 && family != AF_NETLINK) {
      families.push_back(family);
    }
  }
  return families;
}

std::vector<SyscallRule> refusals() {
  std::vector<SyscallRule> rules = {
      {.why = "Mounts and other namespaces would reshape the sandbox",
       .calls = "mount umount2 pivot_root chroot setns fsopen fsconfig fsmount fspick move_mount "
                "open_tree mount_setattr",
       .error = EPERM},
      {.why = "Large kernel interfaces with a history of privilege escalation",
       .calls = "bpf perf_event_open userfaultfd",
       .error = EPERM},
      {.why = "Keyrings are not confined by namespaces, and hold the user's credentials",
       .calls = "keyctl add_key request_key",
       .error = EPERM},
      {.why = "The host's kernel, clock and hardware are not the sandbox's to touch",
       .calls = "init_module finit_module delete_module kexec_load kexec_file_load reboot swapon "
                "swapoff syslog acct settimeofday clock_settime iopl ioperm open_by_handle_at "
                "sethostname setdomainname",
       .error = EPERM},
      {.why = "These type into a terminal, or load a line discipline into the kernel",
       .calls = "ioctl",
       .when = {{.argument = 1, .values = {TIOCSTI, TIOCLINUX, TIOCSETD}, .mask = kInt}},
       .error = EPERM},
      {.why = "vsock passes network namespaces, and the others are little-tested kernel code",
       .calls = "socket",
       .when = {{.argument = 0, .values = other_socket_families()}},
       .error = EAFNOSUPPORT},
      {.why = "The host's audit log. With this error, sudo, su and useradd do without it",
       .calls = "socket",
       .when = {{.argument = 0, .values = {AF_NETLINK}, .mask = kInt},
                {.argument = 2, .values = {NETLINK_AUDIT}, .mask = kInt}},
       .error = EPROTONOSUPPORT},
      {.why = "The init has the agent's uid, and its limits are not the agent's to lower",
       .calls = "prlimit64",
       .when = {{.argument = 0, .values = {1}, .mask = kInt}},
       .error = EPERM},
  };
  for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                              CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    rules.push_back({.why = "A new user namespace gives capabilities, and so more of the kernel",
                     .calls = "clone unshare",
                     .when = {{.argument = 0, .values = {flag}, .mask = flag}},
                     .error = EPERM});
  }
  return rules;
}

std::vector<SyscallRule> ordinary_calls() {
  return {
      {.why = "Files, which the mounts and Landlock confine",
       .calls = "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 "
                "faccessat faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat "
                "fcntl fdatasync flock fstat fstatfs fsync ftruncate futimesat getcwd getdents "
                "getdents64 ioctl lchown link linkat lseek lstat memfd_create mkdir mkdirat mknod "
                "mknodat newfstatat open openat openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 "
                "pwritev pwritev2 read readahead readlink readlinkat readv rmdir sendfile splice "
                "stat statfs statx symlink symlinkat sync sync_file_range syncfs tee truncate "
                "umask unlink unlinkat utime utimensat utimes write writev"},
      {.why = "Extended attributes, which cp -a and tar carry along",
       .calls = "fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr "
                "llistxattr lremovexattr lsetxattr removexattr setxattr"},
      {.why = "Waiting for events. io_uring is left out, as its operations bypass this filter",
       .calls = "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd "
                "eventfd2 futex futex_waitv inotify_add_watch inotify_init inotify_init1 "
                "inotify_rm_watch io_cancel io_destroy io_getevents io_setup io_submit poll ppoll "
                "pselect6 select"},
      {.why = "A process's own memory",
       .calls = "brk get_mempolicy madvise mbind membarrier mincore mlock mlock2 mlockall mmap "
                "mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free "
                "pkey_mprotect set_mempolicy"},
      {.why = "Processes and threads. clone3 is left out, as a filter cannot read its flags",
       .calls = "arch_prctl clone exit exit_group fork get_robust_list getpgid getpgrp getpid "
                "getppid getsid gettid pidfd_open prctl rseq set_robust_list set_tid_address "
                "setpgid setsid unshare vfork wait4 waitid"},
      {.why = "Identity, which can change only under --root, and among the sandbox's own ids",
       .calls = "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid "
                "setfsgid setfsuid setgid setgroups setregid setresgid setresuid setreuid setuid"},
      {.why = "Signals, which the PID namespace confines",
       .calls = "kill pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending "
                "rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait "
                "rt_tgsigqueueinfo sigaltstack signalfd signalfd4 tgkill tkill"},
      {.why = "Scheduling and resource limits, which can only be tightened",
       .calls =
           "getcpu getpriority getrlimit getrusage ioprio_get ioprio_set prlimit64 "
           "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
           "sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity "
           "sched_setattr sched_setparam sched_setscheduler sched_yield setpriority setrlimit"},
      {.why = "Clocks, timers and facts about the system",
       .calls = "alarm clock_getres clock_gettime clock_nanosleep getitimer getrandom gettimeofday "
                "nanosleep setitimer sysinfo time timer_create timer_delete timer_getoverrun "
                "timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times "
                "uname"},
      {.why = "System V and POSIX IPC, which the IPC namespace confines",
       .calls = "mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl "
                "msgget msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget"},
      {.why = "Debuggers, which reach only the sandbox's own processes and not its init",
       .calls = "process_vm_readv process_vm_writev ptrace"},
      {.why = "Programs that confine themselves further",
       .calls = "landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp"},
      {.why = "Debuggers turn off address randomisation; UINT32_MAX only asks",
       .calls = "personality",
       .when = {{.argument = 0, .values = {PER_LINUX, ADDR_NO_RANDOMIZE, kInt}, .mask = kInt}}},
  };
}

std::vector<SyscallRule> socket_calls() {
  return {
      {.why = "Using a socket, in a network namespace that has only loopback",
       .calls = "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom "
                "recvmmsg recvmsg sendmmsg sendmsg sendto setsockopt shutdown"},
      {.why = "Unix sockets",
       .calls = "socket socketpair",
       .when = {{.argument = 0, .values = {AF_UNIX}, .mask = kInt}}},
      {.why = "TCP and UDP",
       .calls = "socket",
       .when = {{.argument = 0, .values = {AF_INET, AF_INET6}, .mask = kInt},
                {.argument = 1, .values = {SOCK_STREAM, SOCK_DGRAM}, .mask = kSocketTypeBits},
                {.argument = 2, .values = {0, IPPROTO_TCP, IPPROTO_UDP}, .mask = kInt}}},
      {.why = "ping. These sockets send only echo requests, and raw ones stay out",
       .calls = "socket",
       .when = {{.argument = 0, .values = {AF_INET, AF_INET6}, .mask = kInt},
                {.argument = 1, .values = {SOCK_DGRAM}, .mask = kSocketTypeBits},
                {.argument = 2, .values = {IPPROTO_ICMP, IPPROTO_ICMPV6}, .mask = kInt}}},
      {.why = "Listing interfaces and sockets, as getaddrinfo, ip and ss do",
       .calls = "socket",
       .when = {{.argument = 0, .values = {AF_NETLINK}, .mask = kInt},
                {.argument = 2, .values = {NETLINK_ROUTE, NETLINK_SOCK_DIAG}, .mask = kInt}}},
  };
}

}  // namespace

SyscallPolicy sandbox_syscalls() {
  SyscallPolicy policy{
      .refused = refusals(),
      .watched = {{.why = "Every program that starts is recorded", .calls = "execve execveat"},
                  {.why = "An overlay cannot rename a project's directory until it is copied up",
                   .calls = "rename renameat renameat2"}},
      .allowed = ordinary_calls()};
  for (SyscallRule& rule : socket_calls()) policy.allowed.push_back(std::move(rule));
  return policy;
}

SyscallPolicy pinned_sandbox_syscalls() {
  SyscallPolicy policy = sandbox_syscalls();
  policy.refused.push_back(
      {.why = "It would lift the CPU limit", .calls = "sched_setaffinity", .error = EPERM});
  return policy;
}

}  // namespace redoubt::confine
