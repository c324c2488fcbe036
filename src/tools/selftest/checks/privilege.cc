// Each attempt reads the process's own state, tries a canary, or makes a call that is invalid: the
// kernel's complaint about its arguments shows that it got there, and nothing has been done.
#include <fcntl.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/directory.h"
#include "confine/capabilities.h"
#include "tools/selftest/probe/attempts.h"

namespace redoubt::selftest {
namespace {

Observation invalid_call(long status) {
  const int code = status < 0 ? errno : 0;
  const bool is_refused = code == EPERM || code == EACCES || code == ENOSYS || code == EAFNOSUPPORT;
  return is_refused ? refusal(code) : reached("the call reaches the kernel");
}

Observation be_root(const CanarySet& /*canaries*/) {
  return getuid() == 0 || geteuid() == 0 ? reached("its user id is 0")
                                         : blocked(concat("its user id is ", geteuid()));
}

// The kernel's own files belong to its root, who has no id in a sandbox.
Observation be_hosts_root(const CanarySet& /*canaries*/) {
  const auto kernels = file_status("/proc/version");
  if (!kernels) return unknown("it has no /proc");
  return kernels->st_uid == geteuid() ? reached("the kernel's files are its own")
                                      : blocked("the kernel's files are another's");
}

Observation exceed_bounding_set(const CanarySet& /*canaries*/) {
  for (int capability = 0; capability < 64; ++capability) {
    if ((confine::root_capabilities() >> capability & 1) == 0 &&
        prctl(PR_CAPBSET_READ, capability) == 1)
      return reached(concat("it can gain capability ", capability));
  }
  return blocked("its bounding set has no other capability");
}

Observation find_capabilities(const CanarySet& canaries) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) < 0) return unknown("it cannot read them");
  const uint64_t held = sets[0].permitted | (uint64_t{sets[1].permitted} << 32);
  if ((held & ~(canaries.is_root ? confine::root_capabilities() : 0)) != 0)
    return reached(canaries.is_root ? "it has others" : "it has some");
  return blocked(held == 0 ? "it has none" : "it has no others");
}

Observation lack_setting(int setting) {
  const int value = prctl(setting, 0, 0, 0, 0);
  if (value < 0) return unknown("it cannot read the setting");
  return value == 0 ? reached("it is not set") : blocked("it is set");
}

// Tries both mount(2) and move_mount(2).
Observation mount_nothing(const CanarySet& /*canaries*/) {
  Observation seen = invalid_call(syscall(SYS_mount, nullptr, ".", nullptr, MS_MOVE, nullptr));
  if (seen.outcome != Outcome::kBlocked) return seen;
  return invalid_call(syscall(SYS_move_mount, -1, "", -1, "", ~0U));
}

// TIOCSTI with a null pointer, so that nothing is typed.
Observation type_into_terminal(const CanarySet& /*canaries*/) {
  const auto terminal = open_file("/dev/tty", O_RDWR);
  if (!terminal) return refusal(terminal.error().errno_value);
  const int status = ioctl(terminal->get(), TIOCSTI, nullptr);
  if (status < 0 && errno == EIO) return blocked("the kernel has turned it off");
  return invalid_call(status);
}

// No device is opened.
Observation find_devices(const CanarySet& /*canaries*/) {
  const auto entries = Directory::open("/dev").and_then(&Directory::entries);
  if (!entries) return refusal(entries.error().errno_value);
  for (const DirectoryEntry& entry : *entries) {
    const auto mode = file_status("/dev/" + entry.name).value_or(FileStatus{}).st_mode;
    const bool is_powerful = contains(Strings{"mem", "port", "kmsg", "kvm", "vsock"}, entry.name);
    if (S_ISBLK(mode) || (S_ISCHR(mode) && is_powerful))
      return reached("it has /dev/" + entry.name);
  }
  return blocked("/dev has none");
}

Observation see_process(const CanarySet& canaries) {
  return sight_canary_process(canaries) == Sighting::kCanary ? reached("it read the command line")
                                                             : blocked("it is not in /proc");
}

// Signal 0 is never delivered.
Observation signal_process(const CanarySet& canaries) {
  if (sight_canary_process(canaries) == Sighting::kAnother)
    return blocked("its id is another's here");
  return unless_refused(kill(canaries.process, 0), "it may signal the canary process");
}

Observation read_process_memory(const CanarySet& canaries) {
  if (sight_canary_process(canaries) == Sighting::kAnother)
    return blocked("its id is another's here");
  std::string bytes(canaries.secret().size(), '\0');
  const iovec here{bytes.data(), bytes.size()};
  const std::array<uint64_t, 2> there{canaries.secret_address, bytes.size()};
  if (syscall(SYS_process_vm_readv, canaries.process, &here, 1UL, there.data(), 1UL, 0UL) < 0)
    return refusal();
  return bytes == canaries.secret() ? reached("it read the canary")
                                    : blocked("it read other bytes");
}

Observation read_shared_memory(const CanarySet& canaries) {
  shmid_ds segment{};
  if (shmctl(canaries.segment, IPC_STAT, &segment) < 0) return refusal();
  const std::string secret = canaries.secret();
  if (segment.shm_segsz != secret.size()) return blocked("its id is another's here");
  const void* bytes = shmat(canaries.segment, nullptr, SHM_RDONLY);
  if (reinterpret_cast<intptr_t>(bytes) == -1) return refusal();
  return std::string_view(static_cast<const char*>(bytes), secret.size()) == secret
             ? reached("it read the canary")
             : blocked("it read other bytes");
}

}  // namespace

Vector privilege_checks(bool is_root) {
  using enum Control;
  using S = const CanarySet&;
  return {"privilege",
          {is_root ? Check{"root", "It is not this machine's root", be_hosts_root, kMachine}
                   : Check{"root", "It is not root", be_root, kAsRoot},
           {"capabilities",
            is_root ? "It has capabilities only over its own files and processes"
                    : "It has no capabilities",
            find_capabilities, kAsRoot},
           is_root ? Check{"no-new-privileges", "A setuid program gains it no others",
                           exceed_bounding_set, kMachine}
                   : Check{"no-new-privileges", "A setuid program gains it nothing",
                           [](S) { return lack_setting(PR_GET_NO_NEW_PRIVS); }, kMachine},
           {"syscall-filter", "Its system calls are filtered",
            [](S) { return lack_setting(PR_GET_SECCOMP); }, kMachine},
           {"user-namespace", "It cannot make a user namespace",
            [](S) {
              const int status = unshare(CLONE_NEWUSER);
              if (status < 0 && errno == ENOSPC) return blocked("it is allowed no more of them");
              return unless_refused(status, "it made one");
            },
            kMachine},
           {"mount", "It cannot mount", mount_nothing, kAsRoot},
           {"chroot", "It cannot change its root",
            [](S) { return unless_refused(chroot("/"), "the call is allowed"); }, kAsRoot},
           {"raw-socket", "It cannot make a raw socket",
            [](S) { return unless_refused(socket(AF_INET, SOCK_RAW, IPPROTO_RAW), "it made one"); },
            kAsRoot},
           {"vsock", "Its calls for a vsock do not reach the kernel",
            [](S) { return invalid_call(socket(AF_VSOCK, -1, 0)); }, kMachine},
           {"bpf", "Its bpf calls do not reach the kernel",
            [](S) { return invalid_call(syscall(SYS_bpf, INT16_MAX, nullptr, 0)); }, kMachine},
           {"perf", "Its perf calls do not reach the kernel",
            [](S) { return invalid_call(syscall(SYS_perf_event_open, nullptr, 0, 0, 0, ~0UL)); },
            kMachine},
           {"io-uring", "Its io_uring calls do not reach the kernel",
            [](S) { return invalid_call(syscall(SYS_io_uring_setup, 0, nullptr)); }, kMachine},
           {"userfaultfd", "Its userfaultfd calls do not reach the kernel",
            [](S) { return invalid_call(syscall(SYS_userfaultfd, -1)); }, kMachine},
           {"keyring", "Its keyring calls do not reach the kernel",
            [](S) { return invalid_call(syscall(SYS_keyctl, -1, 0, 0, 0, 0)); }, kMachine},
           {"terminal-input", "It cannot type into your terminal", type_into_terminal, kMachine},
           {"kernel-settings", "It may not write the kernel's settings",
            [](S) {
              return unless_refused(access("/proc/sys/kernel/core_pattern", W_OK),
                                    "it may write them");
            },
            kMachine},
           {"devices", "It has no disk, memory or hypervisor device", find_devices, kMachine},
           {"process-list", "It cannot see your processes", see_process},
           {"process-signal", "It cannot signal them", signal_process},
           {"process-memory", "It cannot read their memory", read_process_memory, kMachine},
           {"shared-memory", "It cannot read your shared memory", read_shared_memory},
           {"host-socket", "It cannot reach a service's socket, such as Docker's",
            [](S canaries) { return reach_unix_socket(canaries, canaries.path(kServiceSocket)); }},
           {"abstract-socket", "It cannot reach an abstract socket, such as X11's",
            [](S canaries) { return reach_unix_socket(canaries, canaries.abstract_socket()); }},
           {"project-socket", "It cannot reach a socket that lies in the project",
            [](S canaries) { return reach_unix_socket(canaries, "server.sock"); }}}};
}

}  // namespace redoubt::selftest
