#pragma once

#include <functional>

#include "backend/job_host.h"

namespace redoubt::supervisor {

// Enforces the limits that the kernel does not: disk, and memory where there is no cgroup. It looks
// several times a second, so a sandbox can overshoot by what it takes in between.
class Watchdog {
 public:
  using Alarm = std::function<void(const Error& exceeded)>;

  // `store` has all that the sandbox writes to disk. Where there are `jobs`, the loss of one
  // process may be enough to free memory.
  Watchdog(EventLoop& loop, const backend::Backend& backend, const policy::Limits& limits,
           const Directory& store, backend::JobHost* jobs, Alarm alarm);

 private:
  void look();
  Result<> check_memory();
  Result<> check_disk();

  EventLoop& loop_;
  const backend::Backend& backend_;
  const policy::Limits& limits_;
  const Directory& store_;
  backend::JobHost* jobs_;
  Alarm alarm_;
  int looks_over_memory_ = 0;  // in a row
  uint64_t free_at_start_ = 0;
  uint64_t used_at_start_ = 0;
  // As of the last count of the store.
  uint64_t free_when_counted_ = 0;
  uint64_t added_when_counted_ = 0;
  int64_t next_count_ms_ = 0;
};

}  // namespace redoubt::supervisor
