#include "backend/microvm/requirements.h"

#include <unistd.h>

#include <array>

#include "base/file.h"
#include "base/process.h"

namespace redoubt::backend {
namespace {

struct Distribution {
  std::string_view id;
  std::string_view installer;
  std::array<std::string_view, 3> packages;  // by Package
};

// Debian's cloud kernel would boot sooner, but a machine that took it for its own might not boot.
constexpr Distribution kDistributions[] = {
    {"debian", "apt-get install", {"qemu-system-x86", "linux-image-amd64", "e2fsprogs"}},
    {"ubuntu", "apt-get install", {"qemu-system-x86", "linux-image-virtual", "e2fsprogs"}},
    {"fedora", "dnf install", {"qemu-system-x86-core", "kernel-core kernel-modules", "e2fsprogs"}},
    {"arch", "pacman -S", {"qemu-system-x86", "linux", "e2fsprogs"}}};

const Distribution& this_distribution() {
  const Strings lines = split(read_file("/etc/os-release").value_or(""), '\n');
  for (const std::string_view key : {"ID", "ID_LIKE"}) {
    for (const std::string& line : lines) {
      if (cut(line, '=').before != key) continue;
      for (const std::string& id : split(replace_all(line.substr(key.size() + 1), "\"", ""), ' ')) {
        for (const Distribution& known : kDistributions) {
          if (known.id == id) return known;
        }
      }
    }
  }
  return kDistributions[0];
}

}  // namespace

std::string install_command(Package package) {
  const Distribution& system = this_distribution();
  return concat("sudo ", system.installer, " ", system.packages.at(static_cast<size_t>(package)));
}

// Not from PATH: its container has only the system's own files.
Result<std::string> find_qemu() {
#ifdef __x86_64__
  std::string path = find_program("qemu-system-x86_64", "/usr/local/bin:/usr/bin");
  if (!path.empty()) return path;
  return fail("the microVM needs QEMU, and there is no qemu-system-x86_64 in /usr/bin",
              install_command(Package::kQemu));
#else
  return fail("the microVM runs only on x86-64", "use --backend container");
#endif
}

Result<> check_kvm_access() {
  constexpr std::string_view kEmulation =
      ". Or add --accel tcg for software emulation, which is slow and, by QEMU's own policy, is "
      "not a security boundary";
  const auto device = file_status(kKvmDevice);
  if (!device) {
    return fail("the microVM needs KVM, and this machine has no /dev/kvm",
                concat("turn on virtualisation in the firmware (in a virtual machine: nested "
                       "virtualisation), then: sudo modprobe kvm_intel (or kvm_amd)",
                       kEmulation));
  }
  // Root's QEMU runs under another id, and gets only the device's group.
  const bool is_open_to_group = (device->st_mode & 060) == 060 && device->st_gid != 0;
  const bool is_open_to_all = (device->st_mode & 06) == 06;
  if (geteuid() == 0 ? is_open_to_group || is_open_to_all : access(kKvmDevice, R_OK | W_OK) == 0)
    return {};
  std::string fix = is_open_to_group ? "" : "sudo chgrp kvm /dev/kvm && sudo chmod g+rw /dev/kvm";
  if (geteuid() != 0)
    fix += concat(fix.empty() ? "" : " && ", "sudo usermod -aG kvm $USER, then log in again");
  return fail("the microVM needs KVM, and its QEMU may not open /dev/kvm", concat(fix, kEmulation));
}

}  // namespace redoubt::backend
