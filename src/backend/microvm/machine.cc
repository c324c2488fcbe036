#include "backend/microvm/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "backend/container/namespaces.h"
#include "backend/microvm/boot/image_disk.h"
#include "backend/microvm/requirements.h"

namespace redoubt::backend {
namespace {

using Kind = Mount::Kind;

constexpr uint64_t kUsualMemory = 4096 * kMiB;
constexpr uint64_t kGuestsOwnMemory = 192 * kMiB;
constexpr uint64_t kUsualProcessors = 8;

uint64_t memory_for(const policy::Limits& limits) {
  const uint64_t of_host = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (!limits.memory_bytes) return std::min(kUsualMemory, of_host / 2);
  // The guest's kernel keeps 64 bytes for each page, and tables besides.
  return std::min(*limits.memory_bytes + (*limits.memory_bytes / 32) + kGuestsOwnMemory, of_host);
}

uint64_t processors_for(const policy::Limits& limits, bool is_emulated) {
  cpu_set_t available;
  const uint64_t of_host =
      sched_getaffinity(0, sizeof available, &available) == 0 ? CPU_COUNT(&available) : 1;
  if (limits.millicpus) return std::min((*limits.millicpus + 999) / 1000, of_host);
  return is_emulated ? 1 : std::min(kUsualProcessors, of_host);
}

// Measures the host's TSC frequency. An emulated guest reads that counter, but its timing is too
// unsteady to calibrate it.
uint64_t cycles_per_millisecond() {
#ifdef __x86_64__
  struct Sample {
    uint64_t cycles = 0;
    uint64_t doubt = UINT64_MAX;
    int64_t ns = 0;
  };
  const auto sample = [] {
    Sample best;
    for (int round = 0; round < 16; ++round) {
      timespec now{};
      const uint64_t before = __builtin_ia32_rdtsc();
      ignore_failure(clock_gettime(CLOCK_MONOTONIC, &now));
      const uint64_t doubt = __builtin_ia32_rdtsc() - before;
      if (doubt < best.doubt) best = {before, doubt, nanoseconds(now)};
    }
    return best;
  };
  const Sample first = sample();
  usleep(4000);
  const Sample second = sample();
  return (second.cycles - first.cycles) * 1'000'000 / (second.ns - first.ns);
#else
  return 0;
#endif
}

std::string kernel_options(bool is_emulated) {
  std::string options =
      // Only trouble is printed, and a crash ends QEMU.
      "console=ttyS0 loglevel=3 panic=-1 oops=panic reboot=t nosoftlockup "
      // Turn off what a sandbox does not need, and what would slow the boot.
      "pci=off i8042.noaux i8042.nokbd cryptomgr.notests no_timer_check tsc=reliable "
      "rcupdate.rcu_expedited=1 audit=0 lsm=landlock,yama swiotlb=noforce "
      "initcall_blacklist=ftrace_check_for_weak_functions,tracer_init_tracefs,trace_eval_init,"
      "init_blk_tracer,init_kprobe_trace,slab_sysfs_init,crypto_kdf108_init,blake2s_mod_init";
  // Emulation does not speculate, and the kernel's defences against that are slow under it.
  if (is_emulated) options += concat(" mitigations=off tsc_early_khz=", cycles_per_millisecond());
  return options;
}

Strings qemu_command(const MachineChoice& choice, const MachinePlan& plan) {
  const std::pair<const char*, std::string> options[] = {
      {"-machine", "microvm,acpi=on,rtc=on,pit=on,pic=on,pcie=off,usb=off,mem-merge=off"},
      {"-accel", choice.is_emulated ? "tcg" : "kvm"},
      {"-cpu", choice.is_emulated ? "max,la57=off,svm=off" : "host,vmx=off,svm=off"},
      {"-smp", concat(plan.processors)},
      {"-m", concat(plan.memory_bytes / kMiB, "M")},
      {"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"},
      {"-display", "none"},
      {"-nic", "none"},
      {"-kernel", "/kernel"},
      {"-initrd", "/initramfs"},
      {"-append", kernel_options(choice.is_emulated)},
      {"-serial", "file:/dev/stdout"},
      {"-chardev", "socket,id=channel,fd=0"},
      {"-device", "virtio-serial-device,max_ports=2"},
      {"-device", "virtserialport,chardev=channel,nr=1"}};
  Strings command = {choice.qemu, "-nodefaults", "-no-user-config", "-no-reboot"};
  for (const auto& [name, value] : options) command.insert(command.end(), {name, value});
  return command;
}

std::vector<Mount> system_mounts() {
  std::vector<Mount> mounts;
  for (const char* path : {"/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"}) {
    if (const auto real = real_path(path))
      mounts.push_back({.kind = Kind::kSystem, .target = path, .source = *real});
  }
  return mounts;
}

}  // namespace

Result<MachineChoice> choose_machine(const std::string& accel, const std::string& kernel) {
  if (!accel.empty() && accel != "kvm" && accel != "tcg")
    return fail(concat("--accel ", accel, " is not available"), "use --accel kvm or --accel tcg");
  MachineChoice choice{.is_emulated = accel == "tcg"};
  choice.qemu = TRY(find_qemu());
  choice.kernel = TRY(find_kernel(kernel));
  if (!choice.is_emulated) TRY(check_kvm_access());
  return choice;
}

Result<MachinePlan> plan_machine(const MachineChoice& choice, const LaunchPlan& sandbox,
                                 const BootCache& cache, bool has_disk) {
  MachinePlan plan{.container = {.id = sandbox.id,
                                 .mounts = system_mounts(),
                                 .host_mounts = sandbox.host_mounts,
                                 .inside = identity_inside(),
                                 .on_host = sandbox.on_host,
                                 .runs_as_another_user = sandbox.runs_as_another_user,
                                 .limits = {.millicpus = sandbox.limits.millicpus},
                                 .shows_limits = false},
                   .memory_bytes = memory_for(sandbox.limits),
                   .processors = processors_for(sandbox.limits, choice.is_emulated)};
  const auto show = [&](const char* target, const std::string& source) {
    plan.container.mounts.push_back({.kind = Kind::kGranted, .target = target, .source = source});
  };
  show("/kernel", TRY(cache.kernel(choice.kernel)));
  show("/initramfs", TRY(cache.initramfs(choice.kernel, has_disk)));
  if (!choice.is_emulated) {
    plan.container.extra_device = "kvm";
    const gid_t group = file_status(kKvmDevice).value_or(FileStatus{}).st_gid;
    if (sandbox.runs_as_another_user && group != 0) plan.container.on_host.gid = group;
  }
  plan.command = qemu_command(choice, plan);
  if (has_disk && sandbox.image) {
    show("/disk", TRY(image_disk(*sandbox.image, sandbox.root_ids.has_value())));
    plan.command.insert(
        plan.command.end(),
        {"-drive", "id=image,if=none,format=raw,readonly=on,file.locking=off,file=/disk", "-device",
         "virtio-blk-device,drive=image"});
  }
  return plan;
}

}  // namespace redoubt::backend
