// Process 1 of a microVM, a static program in its initramfs. It brings up the channel, and then
// becomes two: the pump, which carries everything over that channel, and the guest agent, which
// runs the sandbox. They are apart because the guest agent waits for files, which only the pump can
// bring. The host ends the machine; if something here fails first, it says so on the console.

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <termios.h>
#include <unistd.h>

#include "backend/microvm/guest/guest_agent.h"
#include "backend/microvm/guest/modules.h"
#include "backend/microvm/guest/pump.h"
#include "backend/microvm/guest/views.h"
#include "base/file.h"

namespace redoubt::backend {
namespace {

// pivot_root cannot leave the initramfs itself, but it can leave a bind mount of it.
Result<> mount_kernel_filesystems() {
  TRY(make_directories("/views", 0755));
  constexpr std::string_view kFailure = "cannot leave the first root";
  TRY(check(mount("/", "/views", nullptr, MS_BIND, nullptr), kFailure));
  TRY(check(chdir("/views"), kFailure));
  TRY(check(mount(".", "/", nullptr, MS_MOVE, nullptr), kFailure));
  TRY(check(chroot("."), kFailure));
  TRY(mount_at("/dev", "devtmpfs"));
  TRY(mount_at("/proc", "proc"));
  TRY(mount_at("/sys", "sysfs"));
  return mount_at("/sys/fs/cgroup", "cgroup2");
}

Result<Fd> open_channel() {
  Fd port = TRY(open_device("/dev/vport0p1", O_RDWR));
  // Until the virtio-serial driver learns that the host's end is open, the port reports a hang-up.
  for (pollfd state{.fd = port.get()}; poll(&state, 1, 0) > 0;) usleep(500);
  return port;
}

Result<> run_guest() {
  TRY(mount_kernel_filesystems());
  TRY(load_modules("boot"));
  FdPair ends = TRY(make_socket_pair());
  Pump::Views views = TRY(mount_views());
  const pid_t guest_agent = fork();
  TRY(check(guest_agent, "cannot start the guest agent"));
  if (guest_agent == 0) {
    views.clear();
    ends.first.close();
    run_guest_agent(ipc::Channel(std::move(ends.second)));
  }
  ends.second.close();
  prepare_to_bridge();
  Pump pump(TRY(open_channel()), std::move(ends.first), std::move(views));
  while (true) TRY(pump.turn());
}

}  // namespace
}  // namespace redoubt::backend

int main() {
  // Anywhere else it would rearrange the mounts of a real machine, and restart it.
  if (getpid() != 1) return 125;
  const redoubt::Error error = redoubt::backend::run_guest().error();
  redoubt::ignore_failure(redoubt::write_all(STDERR_FILENO, error.message + "\n"));
  tcdrain(STDERR_FILENO);
  return reboot(RB_AUTOBOOT);
}
