#include "backend/container/cgroup.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/directory.h"
#include "base/path.h"
#include "base/process.h"

namespace redoubt::backend {
namespace {

constexpr uint64_t kPeriodMicroseconds = 100'000;
constexpr std::string_view kPrefix = "redoubt-";

std::string new_name() {
  return concat(kPrefix, to_hex(random_bytes(6)));
}

std::string read_control(const std::string& directory, std::string_view file) {
  return std::string(trim(read_file(join_path(directory, file)).value_or("")));
}

Result<> write_settings(const std::string& directory, const ControlSettings& settings) {
  for (const auto& [file, value] : settings) {
    auto written = write_file(join_path(directory, file), value);
    // A kernel without swap accounting has no such file.
    const bool about_swap = has_text(file, "memsw") || has_text(file, "swap");
    if (!written && (!about_swap || !written.error().is_not_found())) return written;
  }
  return {};
}

// A redoubt that was killed leaves an empty cgroup. Only empty ones can be removed, and a young
// one may be about to get its process.
void remove_abandoned(const std::string& parent) {
  constexpr int64_t kMinute = 60'000'000'000;
  const auto entries = Directory::open(parent).and_then(&Directory::entries);
  if (!entries) return;
  for (const DirectoryEntry& entry : *entries) {
    if (!entry.name.starts_with(kPrefix) || entry.name.size() != kPrefix.size() + 12) continue;
    const std::string path = join_path(parent, entry.name);
    const auto status = file_status(path);
    if (status && wall_clock_ns() - nanoseconds(status->st_mtim) > kMinute) rmdir(path.c_str());
  }
}

Strings scope_request(const std::string& unit, const policy::Limits& limits, pid_t init,
                      bool with_oom_policy) {
  std::vector<Strings> properties = {{"PIDs", "au", "1", concat(init)},
                                     {"CollectMode", "s", "inactive-or-failed"}};
  // Otherwise systemd ends the whole scope when the kernel kills one process in it.
  if (with_oom_policy) properties.push_back({"OOMPolicy", "s", "continue"});
  if (limits.memory_bytes) {
    properties.push_back({"MemoryMax", "t", concat(*limits.memory_bytes)});
    properties.push_back({"MemorySwapMax", "t", "0"});
  }
  if (limits.pids) properties.push_back({"TasksMax", "t", concat(*limits.pids + 1)});
  if (limits.millicpus) {
    properties.push_back({"CPUQuotaPerSecUSec", "t", concat(*limits.millicpus * 1000)});
  }
  Strings words = {"busctl",
                   geteuid() == 0 ? "--system" : "--user",
                   "--timeout=5",
                   "call",
                   "org.freedesktop.systemd1",
                   "/org/freedesktop/systemd1",
                   "org.freedesktop.systemd1.Manager",
                   "StartTransientUnit",
                   "ssa(sv)a(sa(sv))",
                   unit,
                   "fail",
                   concat(properties.size())};
  for (const Strings& property : properties) {
    words.insert(words.end(), property.begin(), property.end());
  }
  words.emplace_back("0");
  return words;
}

}  // namespace

ControlSettings control_settings(const std::string& controller, const policy::Limits& limits,
                                 int version) {
  if (controller == "memory" && limits.memory_bytes) {
    const std::string bytes = concat(*limits.memory_bytes);
    if (version == 2) return {{"memory.max", bytes}, {"memory.swap.max", "0"}};
    return {{"memory.limit_in_bytes", bytes}, {"memory.memsw.limit_in_bytes", bytes}};
  }
  // The init is not one of the processes that the user counts.
  if (controller == "pids" && limits.pids) return {{"pids.max", concat(*limits.pids + 1)}};
  if (controller == "cpu" && limits.millicpus) {
    const std::string quota = concat(*limits.millicpus * kPeriodMicroseconds / 1000);
    if (version == 2) return {{"cpu.max", concat(quota, " ", kPeriodMicroseconds)}};
    return {{"cpu.cfs_period_us", concat(kPeriodMicroseconds)}, {"cpu.cfs_quota_us", quota}};
  }
  return {};
}

std::string cgroup_directory(std::string_view membership, const MountTable& mounts,
                             const std::string& controller) {
  for (const std::string& line : split(membership, '\n')) {
    const Halves fields = cut(cut(line, ':').after, ':');
    if (controller.empty() ? !fields.before.empty()
                           : !contains(split(fields.before, ','), controller)) {
      continue;
    }
    for (const MountedFilesystem& mount : mounts) {
      const bool fits = controller.empty()
                            ? mount.type == "cgroup2"
                            : mount.type == "cgroup" && contains(mount.options, controller);
      // The path of a cgroup outside our cgroup namespace begins with "/..".
      if (fits && is_within(fields.after, mount.root) && !is_within(fields.after, "/..")) {
        return join_path(mount.point, relative_path(fields.after, mount.root));
      }
    }
  }
  return {};
}

void remove_abandoned_cgroups() {
  const std::string membership = read_file("/proc/self/cgroup").value_or("");
  const MountTable mounts = read_mount_table().value_or(MountTable());
  for (const char* controller : {"memory", "pids", "cpu", ""})
    remove_abandoned(cgroup_directory(membership, mounts, controller));
}

Cgroups::~Cgroups() {
  for (const std::string& directory : created_) rmdir(directory.c_str());
}

Result<> Cgroups::enforce_beneath(const std::string& parent, const Strings& controllers,
                                  int version, const policy::Limits& limits, pid_t init) {
  remove_abandoned(parent);
  const std::string directory = join_path(parent, new_name());
  TRY(check(mkdir(directory.c_str(), 0755), "cannot create ", directory));
  created_.push_back(directory);
  for (const std::string& controller : controllers) {
    TRY(write_settings(directory, control_settings(controller, limits, version)));
  }
  TRY(write_file(directory + "/cgroup.procs", concat(init)));
  for (const std::string& controller : controllers) {
    enforced_.push_back({controller, concat("cgroup", version), directory});
  }
  return {};
}

// By cgroup v2's "no internal processes" rule, a cgroup with processes cannot enable controllers
// for its children. So this works in the root cgroup, and in one delegated to redoubt alone, where
// our two processes can first move down into a leaf.
Result<> Cgroups::enforce_in_version_2(const std::string& own, const Strings& controllers,
                                       const policy::Limits& limits, pid_t init) {
  const Strings available = split(read_control(own, "cgroup.controllers"), ' ');
  const Strings enabled = split(read_control(own, "cgroup.subtree_control"), ' ');
  Strings enabling;
  for (const std::string& controller : controllers) {
    if (!contains(available, controller)) return fail(controller + " is not available");
    if (!contains(enabled, controller)) enabling.push_back("+" + controller);
  }
  if (!enabling.empty()) {
    const Strings members = split(read_control(own, "cgroup.procs"), '\n');
    if (members.size() == 2 && contains(members, concat(init))) {
      TRY(make_directories(own + "/supervisor", 0755));
      for (const std::string& pid : members) TRY(write_file(own + "/supervisor/cgroup.procs", pid));
    } else if (file_status(own + "/cgroup.type")) {
      return fail(own + " has other processes");
    }
    TRY(write_file(own + "/cgroup.subtree_control", join(enabling, " ")));
  }
  return enforce_beneath(own, controllers, 2, limits, init);
}

Result<> Cgroups::enforce_in_scope(const Strings& controllers, const policy::Limits& limits,
                                   const MountTable& mounts, pid_t init) {
  const std::string program = find_program("busctl", "/usr/bin:/bin:/run/current-system/sw/bin");
  if (program.empty() || !is_directory("/run/systemd/system")) return fail("there is no systemd");
  const std::string unit = new_name() + ".scope";
  const auto is_granted = [&](bool with_oom_policy) {
    const Program call{.path = program,
                       .arguments = scope_request(unit, limits, init, with_oom_policy),
                       .environment = current_environment()};
    const auto reply = run_for_output(call, kMiB);
    return reply && reply->status == 0;
  };
  // Older systemd releases have no OOMPolicy for scopes, and reject the property.
  if (!is_granted(true) && !is_granted(false)) return fail("systemd refused a scope");

  // systemd acts asynchronously, and accepts limits that it cannot set. So check the cgroup itself.
  std::string directory;
  for (int waited_ms = 0; waited_ms < 5000 && base_name(directory) != unit; ++waited_ms) {
    usleep(1000);
    directory = cgroup_directory(TRY(read_file(concat("/proc/", init, "/cgroup"))), mounts, "");
  }
  for (const std::string& controller : controllers) {
    const std::string value = read_control(directory, controller + ".max");
    if (base_name(directory) == unit && !value.empty() && !value.starts_with("max")) {
      enforced_.push_back({controller, "systemd", directory});
    }
  }
  return {};
}

void Cgroups::enforce(const policy::Limits& limits, const MountTable& mounts, pid_t init) {
  Strings wanted = {"memory", "pids", "cpu"};
  std::erase_if(wanted,
                [&](const auto& name) { return control_settings(name, limits, 2).empty(); });
  if (wanted.empty()) return;
  const std::string membership = read_file("/proc/self/cgroup").value_or("");
  Strings unified;
  for (const std::string& controller : wanted) {
    const std::string legacy = cgroup_directory(membership, mounts, controller);
    if (legacy.empty()) {
      unified.push_back(controller);
    } else {
      ignore_failure(enforce_beneath(legacy, {controller}, 1, limits, init));
    }
  }
  const std::string own = cgroup_directory(membership, mounts, "");
  if (unified.empty() || own.empty() || enforce_in_version_2(own, unified, limits, init)) return;
  ignore_failure(enforce_in_scope(unified, limits, mounts, init));
}

std::string Cgroups::mechanism(const std::string& controller) const {
  const auto found = std::ranges::find(enforced_, controller, &Enforced::controller);
  return found == enforced_.end() ? std::string() : found->mechanism;
}

uint64_t Cgroups::memory_in_use() const {
  const auto found = std::ranges::find(enforced_, "memory", &Enforced::controller);
  if (found == enforced_.end()) return 0;
  const std::string_view anonymous = found->mechanism == "cgroup1" ? "rss" : "anon";
  uint64_t bytes = 0;
  for (const std::string& line : split(read_control(found->directory, "memory.stat"), '\n')) {
    const Halves field = cut(line, ' ');
    if (field.before == anonymous || field.before == "shmem")
      bytes += parse_unsigned(field.after).value_or(0);
  }
  return bytes;
}

uint64_t Cgroups::memory_kills() const {
  const auto found = std::ranges::find(enforced_, "memory", &Enforced::controller);
  if (found == enforced_.end()) return 0;
  const std::string events = read_control(
      found->directory, found->mechanism == "cgroup1" ? "memory.oom_control" : "memory.events");
  for (const std::string& line : split(events, '\n')) {
    if (line.starts_with("oom_kill ")) return parse_unsigned(cut(line, ' ').after).value_or(0);
  }
  return 0;
}

}  // namespace redoubt::backend
