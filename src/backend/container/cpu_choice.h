#pragma once

#include <sys/types.h>

#include <vector>

#include "base/fd.h"

namespace redoubt::backend {

// The CPUs that one sandbox runs on. While this lives, other sandboxes prefer other CPUs.
class CpuChoice {
 public:
  // Sets the process's affinity to `count` of the CPUs that redoubt may use.
  Result<> pin(pid_t process, size_t count);
  // In order. None where the sandbox has them all.
  const std::vector<int>& cpus() const { return cpus_; }

 private:
  bool claim(int cpu, int round);

  std::vector<int> cpus_;
  std::vector<Fd> claims_;
};

}  // namespace redoubt::backend
