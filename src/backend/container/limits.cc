#include "backend/container/limits.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <set>

#include "backend/container/process_table.h"

namespace redoubt::backend {
namespace {

constexpr std::string_view kCgroupFix =
    "run in a systemd user session, or in a cgroup that is delegated to you";

uint64_t memory_filesystem_usage(const LaunchPlan& plan, const Directory& root) {
  uint64_t bytes = 0;
  for (const Mount& mount : plan.mounts) {
    if (mount.kind != Mount::Kind::kMemory) continue;
    const auto directory = root.open_file(mount.target.substr(1), O_PATH);
    struct statvfs usage{};
    if (directory && fstatvfs(directory->get(), &usage) == 0) {
      bytes += (usage.f_blocks - usage.f_bfree) * usage.f_frsize;
    }
  }
  return bytes;
}

// A System V segment keeps its memory when no process has it attached.
uint64_t segment_usage(const Fd& listing) {
  if (lseek(listing.get(), 0, SEEK_SET) < 0) return 0;
  uint64_t bytes = 0;
  for (const std::string& line : split(read_all(listing.get(), 16 * kMiB).value_or(""), '\n')) {
    // The last two columns are the bytes in memory and in swap.
    const Strings columns = split(line, ' ');
    for (size_t i = std::max<size_t>(columns.size(), 2) - 2; i < columns.size(); ++i) {
      bytes += parse_unsigned(columns[i]).value_or(0);
    }
  }
  return bytes;
}

// Adds up the open files that have no name, such as those from memfd_create or tmpfile.
class NamelessFiles {
 public:
  void add_those_of(pid_t thread) {
    const std::string directory = concat("/proc/", thread, "/fd/");
    const auto entries = Directory::open(directory).and_then(&Directory::entries);
    for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
      const std::string path = directory + entry.name;
      const auto status = file_status(path);
      if (!status || !S_ISREG(status->st_mode) || status->st_nlink > 0 ||
          !counted_.emplace(status->st_dev, status->st_ino).second) {
        continue;
      }
      struct statfs filesystem{};
      if (process_link(thread, "fd/" + entry.name).starts_with("/memfd:")) {
        in_memory_ += status->st_blocks * 512;
      } else if (statfs(path.c_str(), &filesystem) == 0 && filesystem.f_type != TMPFS_MAGIC) {
        on_disk_ += status->st_blocks * 512;
      }
    }
  }

  // Excludes files in the sandbox's own tmpfs mounts, which are counted whole.
  uint64_t in_memory() const { return in_memory_; }
  uint64_t on_disk() const { return on_disk_; }

 private:
  std::set<std::pair<dev_t, ino_t>> counted_;
  uint64_t in_memory_ = 0;
  uint64_t on_disk_ = 0;
};

}  // namespace

Result<LimitMechanisms> enforce_limits(const LaunchPlan& plan, pid_t init, Cgroups& cgroups,
                                       CpuChoice& cpus) {
  cgroups.enforce(plan.limits, plan.host_mounts, init);
  LimitMechanisms mechanisms{.memory = cgroups.mechanism("memory"),
                             .pids = cgroups.mechanism("pids"),
                             .cpus = cgroups.mechanism("cpu")};
  if (mechanisms.pids.empty()) mechanisms.pids = "rlimit";
  if (plan.limits.memory_bytes && mechanisms.memory.empty()) {
    if (!file_status(concat("/proc/", init, "/task/", init, "/children"))) {
      return fail("a memory limit needs a cgroup here, and none is available",
                  std::string(kCgroupFix));
    }
    mechanisms.memory = "watchdog";
  }
  const uint64_t millicpus = plan.limits.millicpus.value_or(0);
  if (millicpus > 0 && mechanisms.cpus.empty()) {
    if (millicpus % 1000 != 0) {
      return fail("a fractional CPU limit needs a cgroup, and none is available",
                  concat("ask for a whole number of CPUs, or ", kCgroupFix));
    }
    mechanisms.cpus = "affinity";
  }
  // Pin under a CPU quota too, since most programs count their CPUs by sched_getaffinity alone.
  if (mechanisms.cpus == "affinity" || (millicpus > 0 && plan.shows_limits))
    TRY(cpus.pin(init, (millicpus + 999) / 1000));
  return mechanisms;
}

uint64_t disk_in_deleted_files(pid_t init) {
  NamelessFiles nameless;
  for (const Task& task : tasks_beneath(init)) {
    if (task.thread == task.process) nameless.add_those_of(task.thread);
  }
  return nameless.on_disk();
}

uint64_t memory_in_use(const LaunchPlan& plan, pid_t init, const Directory& root,
                       const Fd& segments, uint64_t limit) {
  // Read each process through one of its living threads: the main thread may have exited.
  std::vector<pid_t> speakers;
  NamelessFiles nameless;
  uint64_t in_files = memory_filesystem_usage(plan, root) + segment_usage(segments);
  uint64_t resident = 0;
  pid_t last_process = 0;
  for (const Task& task : tasks_beneath(init)) {
    if (task.process == last_process) continue;
    const std::string status = process_file(task.thread, "status");
    if (!has_text(status, "\nRssAnon:")) continue;
    last_process = task.process;
    speakers.push_back(task.thread);
    for (const char* key : {"RssAnon", "RssShmem", "VmSwap", "VmPTE"}) {
      resident += process_field(status, key) * kKiB;
    }
    nameless.add_those_of(task.thread);
  }
  in_files += nameless.in_memory();
  if (in_files + resident <= limit) return in_files + resident;

  uint64_t unshared = 0;
  uint64_t shared = 0;
  for (const pid_t thread : speakers) {
    const std::string totals = process_file(thread, "smaps_rollup");
    unshared += (process_field(totals, "Pss_Anon") + process_field(totals, "SwapPss")) * kKiB;
    shared += process_field(totals, "Pss_Shmem") * kKiB;
  }
  // Shared memory is mostly those same files, mapped.
  return unshared + std::max(shared, in_files);
}

}  // namespace redoubt::backend
