#include "tools/selftest/doctor/virtualisation.h"

#include "backend/microvm/requirements.h"
#include "base/file.h"

namespace redoubt::selftest {
namespace {

using enum Finding::State;

Finding for_microvm(std::string_view name, const Result<std::string>& found, std::string effect) {
  if (found) return {name, kPresent, *found};
  return {name, kLacking, found.error().message, std::move(effect), found.error().fix};
}

Finding kvm(const backend::MachineFacts& machine) {
  Finding finding = for_microvm("KVM", backend::check_kvm_access().map([] {
    return concat("you may use ", backend::kKvmDevice);
  }),
                                "a microVM can only be emulated");
  if (file_status(backend::kKvmDevice)) return finding;
  if (machine.enclosure != backend::MachineFacts::Enclosure::kNone &&
      file_status("/sys/class/misc/kvm")) {
    finding.fix =
        concat("the host has it: start the container with --device ", backend::kKvmDevice);
  } else if (machine.wsl_version() == 2) {
    finding.fix = "put nestedVirtualization=true under [wsl2] in .wslconfig; then: wsl --shutdown";
  }
  return finding;
}

}  // namespace

std::vector<Finding> examine_virtualisation(const backend::MachineFacts& machine) {
  constexpr const char* kNoMicrovm = "there is no --backend microvm";
  return {
      kvm(machine), for_microvm("QEMU", backend::find_qemu(), kNoMicrovm),
      for_microvm("guest kernel", backend::find_kernel("").map([](const backend::Kernel& kernel) {
        return kernel.path;
      }),
                  kNoMicrovm)};
}

}  // namespace redoubt::selftest
