#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/mount_table.h"
#include "policy/policy.h"

namespace redoubt::backend {

// Control files and their values, in the order to write them.
using ControlSettings = std::vector<std::pair<std::string, std::string>>;
// `controller` is "memory", "pids" or "cpu". Empty where the limits ask nothing of it.
ControlSettings control_settings(const std::string& controller, const policy::Limits& limits,
                                 int version);

// The directory of the cgroup that a /proc/PID/cgroup text names for a version 1 controller, or,
// where `controller` is empty, in the version 2 hierarchy. Empty where that is not mounted.
std::string cgroup_directory(std::string_view membership, const MountTable& mounts,
                             const std::string& controller);

// Removes the cgroups that a killed redoubt has left beneath this process's own.
void remove_abandoned_cgroups();

// The cgroups of one sandbox. They are created beneath redoubt's own, so that any limits on that
// still apply, or else requested from systemd.
class Cgroups {
 public:
  Cgroups() = default;
  Cgroups(const Cgroups&) = delete;
  Cgroups& operator=(const Cgroups&) = delete;
  ~Cgroups();

  // Enforces as many of the limits as this system allows.
  void enforce(const policy::Limits& limits, const MountTable& mounts, pid_t init);
  // "cgroup2", "systemd" or "cgroup1"; empty where no cgroup enforces that controller's limit.
  std::string mechanism(const std::string& controller) const;
  // Excludes the page cache, which the kernel can reclaim. 0 where no cgroup limits memory.
  uint64_t memory_in_use() const;
  uint64_t memory_kills() const;
  bool has_killed_for_memory() const { return memory_kills() > 0; }
  bool are_ours_to_remove() const { return !created_.empty(); }

 private:
  struct Enforced {
    std::string controller;
    std::string mechanism;
    std::string directory;
  };

  Result<> enforce_beneath(const std::string& parent, const Strings& controllers, int version,
                           const policy::Limits& limits, pid_t init);
  Result<> enforce_in_version_2(const std::string& own, const Strings& controllers,
                                const policy::Limits& limits, pid_t init);
  Result<> enforce_in_scope(const Strings& controllers, const policy::Limits& limits,
                            const MountTable& mounts, pid_t init);

  std::vector<Enforced> enforced_;
  Strings created_;
};

}  // namespace redoubt::backend
