#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/policy.h"

// The text of the kernel's files from which programs learn how much they may use, as it would be on
// a machine of the sandbox's size. Nothing here enforces a limit.
namespace redoubt::backend {

struct LimitFile {
  std::string name;  // beneath /sys/fs
  std::string text;
  std::string covers;  // the kernel's own file that it replaces, if any, without the first slash
  static void fields(auto& self, auto& visit) { visit(self.name, self.text, self.covers); }
};
using LimitFiles = std::vector<LimitFile>;

// The files of /sys/fs/cgroup, under both their v1 and v2 names: programs choose by
// /proc/self/cgroup.
LimitFiles cgroup_limit_files(const policy::Limits& limits);

// Those that change with the memory in use. `meminfo` is the host's /proc/meminfo.
LimitFiles memory_usage_files(std::string_view meminfo, uint64_t total, uint64_t used);

// The host's /proc/cpuinfo and /proc/stat, and the list of CPUs, as if all others were offline.
LimitFile cpuinfo_file(std::string_view cpuinfo, const std::vector<int>& cpus);
LimitFile stat_file(std::string_view stat, const std::vector<int>& cpus);
LimitFile online_cpus_file(const std::vector<int>& cpus);

}  // namespace redoubt::backend
