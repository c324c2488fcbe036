#include "backend/container/kernel_filesystems.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "backend/container/mount_api.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

constexpr uint64_t kNoPrograms = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC;
constexpr uint64_t kInert = kNoPrograms | MOUNT_ATTR_NODEV;

// Entries that reveal the host's memory, keys, boot secrets, keystroke timing or hardware.
constexpr const char* kMaskedInProc[] = {
    "acpi",        "asound", "bus",           "cmdline",   "fs",   "interrupts",
    "kallsyms",    "kcore",  "keys",          "key-users", "kmsg", "latency_stats",
    "sched_debug", "scsi",   "sysrq-trigger", "timer_list"};

constexpr const char* kDevices[] = {"full", "null", "random", "tty", "urandom", "zero"};

constexpr std::pair<const char*, const char*> kDeviceLinks[] = {{"fd", "/proc/self/fd"},
                                                                {"stdin", "/proc/self/fd/0"},
                                                                {"stdout", "/proc/self/fd/1"},
                                                                {"stderr", "/proc/self/fd/2"},
                                                                {"ptmx", "pts/ptmx"}};

Result<> add_proc(const Directory& root) {
  Fd mount = TRY(or_fix(new_filesystem("proc", {}, kInert),
                        "run redoubt where no part of /proc is masked; in Docker, use "
                        "--security-opt systempaths=unconfined"));
  TRY(attach(mount, TRY(root.make_subdirectory("proc", 0555)).fd()));
  const Directory proc(std::move(mount), "/proc");
  const Directory empty = TRY(root.make_subdirectory("var/empty", 0755));
  for (const char* name : kMaskedInProc) {
    const auto status = TRY(proc.status(name));
    if (!status) continue;
    const Fd cover = TRY(S_ISDIR(status->st_mode)
                             ? clone_tree(empty.fd(), "", kInert | MOUNT_ATTR_RDONLY)
                             : clone_tree(AT_FDCWD, "/dev/null", kNoPrograms | MOUNT_ATTR_RDONLY));
    TRY(attach(cover, proc.fd(), name));
  }
  const Fd settings = TRY(proc.open_file("sys", O_PATH));
  return attach(TRY(clone_tree(settings.get(), "", MOUNT_ATTR_RDONLY)), settings.get());
}

// Runtimes count the processors and size their caches from this part. The rest is left out.
Result<> add_sys(const Directory& root) {
  const std::string processors = "/sys/devices/system/cpu";
  const Directory place = TRY(root.make_subdirectory(processors.substr(1), 0755));
  if (!is_directory(processors)) return {};
  return attach(TRY(clone_tree(AT_FDCWD, processors, kInert | MOUNT_ATTR_RDONLY)), place.fd());
}

Result<> add_dev(const Directory& root) {
  const Directory dev = TRY(root.make_subdirectory("dev", 0755));
  for (const char* name : kDevices) TRY(add_device(dev, name));
  for (const auto& [name, target] : kDeviceLinks) TRY(dev.make_link(name, target));
  return attach(
      TRY(new_filesystem("devpts", {"ptmxmode=0666", "mode=0620", "max=256"}, kNoPrograms)),
      TRY(dev.make_subdirectory("pts", 0755)).fd());
}

}  // namespace

Result<> add_device(const Directory& dev, const std::string& name) {
  TRY(dev.create(name, "", 0644));
  // A read-only mount protects the host's device node from chmod and utimes. The device still
  // accepts writes.
  return attach(TRY(clone_tree(AT_FDCWD, dev.path_of(name), kNoPrograms | MOUNT_ATTR_RDONLY)),
                dev.fd(), name);
}

Result<Fd> add_limit_files(const Directory& root, const LimitFiles& files) {
  const Directory place = TRY(root.make_subdirectory("sys/fs", 0755));
  for (const LimitFile& file : files) {
    TRY(place.make_subdirectory(parent_path(file.name), 0755));
    TRY(place.create(file.name, file.text, 0644));
    if (file.covers.empty() || !root.has(file.covers)) continue;
    TRY(attach(TRY(clone_tree(place.fd(), file.name, kInert | MOUNT_ATTR_RDONLY)), root.fd(),
               file.covers));
  }
  return clone_tree(place.fd(), "", kInert);
}

Result<> protect_init(const Directory& root) {
  const Fd entry = TRY(root.open_file("proc/1", O_PATH));
  return attach(TRY(clone_tree(entry.get(), "", MOUNT_ATTR_RDONLY)), entry.get());
}

Result<> add_kernel_filesystems(const Directory& root) {
  TRY(add_proc(root));
  TRY(add_sys(root));
  return add_dev(root);
}

}  // namespace redoubt::backend
