#include "backend/container/limit_view.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cstring>

namespace redoubt::backend {

LimitView::LimitView(const policy::Limits& limits, std::vector<int> cpus)
    : limits_(limits), cpus_(std::move(cpus)) {
  if (!limits.memory_bytes) return;
  host_meminfo_ = read_file("/proc/meminfo").value_or("");
  const uint64_t of_host = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  total_memory_ = std::min(*limits.memory_bytes, of_host);
}

LimitFiles LimitView::first_files() const {
  if (!has_files()) return {};
  LimitFiles files = cgroup_limit_files(limits_);
  if (shows_memory()) {
    for (LimitFile& file : memory_usage_files(host_meminfo_, total_memory_, 0))
      files.push_back(std::move(file));
  }
  if (!cpus_.empty()) {
    files.push_back(cpuinfo_file(read_file("/proc/cpuinfo").value_or(""), cpus_));
    files.push_back(stat_file(read_file("/proc/stat").value_or(""), cpus_));
    files.push_back(online_cpus_file(cpus_));
  }
  return files;
}

// Rewrites in place, since a bind mount follows the inode, and truncates last so that the file is
// never empty.
void LimitView::rewrite(const LimitFile& file) const {
  const auto opened = directory_.open_file(file.name, O_WRONLY);
  if (opened && write_all(opened->get(), file.text))
    ignore_failure(ftruncate(opened->get(), static_cast<off_t>(file.text.size())));
}

void LimitView::refresh(uint64_t memory_in_use) {
  const uint64_t used = std::min(memory_in_use, total_memory_);
  if (std::exchange(used_memory_, used) != used) {
    for (const LimitFile& file : memory_usage_files(host_meminfo_, total_memory_, used))
      rewrite(file);
  }
  // Once a second: on a large machine the kernel takes long to make this file.
  if (cpus_.empty() || ++refreshes_ % (1000 / kRefreshMs) != 0) return;
  if (const auto stat = read_file("/proc/stat")) rewrite(stat_file(*stat, cpus_));
}

bool LimitView::answer_sysinfo(const WatchedCall& call, int listener) const {
  struct sysinfo of_host{};
  if (!shows_memory() || sysinfo(&of_host) < 0) return false;
  // memset also clears the struct's padding, so that none of our stack leaks into the sandbox.
  struct sysinfo shown;
  std::memset(&shown, 0, sizeof shown);
  shown.uptime = of_host.uptime;
  std::memcpy(shown.loads, of_host.loads, sizeof shown.loads);
  shown.procs = of_host.procs;
  shown.totalram = total_memory_;
  shown.freeram = total_memory_ - used_memory_;
  shown.mem_unit = 1;

  // Open first, then check SECCOMP_IOCTL_NOTIF_ID_VALID: while the call is pending, its thread id
  // cannot have been reused.
  const auto memory = open_file(concat("/proc/", call.thread, "/mem"), O_WRONLY);
  if (!memory || ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) < 0 ||
      pwrite(memory->get(), &shown, sizeof shown, static_cast<off_t>(call.arguments[0])) !=
          static_cast<ssize_t>(sizeof shown)) {
    return false;
  }
  seccomp_notif_resp response{.id = call.id};
  return ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

}  // namespace redoubt::backend
