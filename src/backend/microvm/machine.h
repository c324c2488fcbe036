#pragma once

#include "backend/launch_plan.h"
#include "backend/microvm/boot/boot_cache.h"

namespace redoubt::backend {

// What --accel and --kernel come to on this host.
struct MachineChoice {
  std::string qemu;
  Kernel kernel;
  bool is_emulated = false;
};

// Either may be empty. Emulation is never chosen unless it is asked for.
Result<MachineChoice> choose_machine(const std::string& accel, const std::string& kernel);

// QEMU, as the command of a container of its own that has none of the sandbox's files. Its standard
// input is the channel, and its output is the guest's console.
struct MachinePlan {
  LaunchPlan container;
  Strings command;
  uint64_t memory_bytes = 0;
  uint64_t processors = 0;
};

Result<MachinePlan> plan_machine(const MachineChoice& choice, const LaunchPlan& sandbox,
                                 const BootCache& cache, bool has_disk);

}  // namespace redoubt::backend
