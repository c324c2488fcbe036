#pragma once

#include "backend/container/limit_files.h"
#include "backend/container/watched_calls.h"
#include "base/directory.h"

namespace redoubt::backend {

// Shows a sandbox its limits as the size of its machine, so that runtimes size their heaps and
// thread pools to fit. It is the same whatever enforces them, and shows none of the host's cgroups.
class LimitView {
 public:
  LimitView() = default;
  // `cpus` are those that the sandbox runs on, in order, or none if it has them all.
  LimitView(const policy::Limits& limits, std::vector<int> cpus);

  bool has_files() const { return limits_.memory_bytes || limits_.millicpus || limits_.pids; }
  // For the child to create.
  LimitFiles first_files() const;
  // `directory` is a writable view of where the child has put them.
  void attach(Directory directory) { directory_ = std::move(directory); }

  bool shows_memory() const { return limits_.memory_bytes.has_value(); }
  bool changes() const { return shows_memory() || !cpus_.empty(); }
  // To be called every kRefreshMs while it `changes`.
  void refresh(uint64_t memory_in_use);
  static constexpr int64_t kRefreshMs = 100;

  // Answers a sysinfo(2) call, from which glibc and musl take the size of memory. Returns false if
  // the call is still unanswered.
  bool answer_sysinfo(const WatchedCall& call, int listener) const;

 private:
  void rewrite(const LimitFile& file) const;

  policy::Limits limits_;
  std::vector<int> cpus_;
  std::string host_meminfo_;
  uint64_t total_memory_ = 0;
  uint64_t used_memory_ = 0;
  uint64_t refreshes_ = 0;
  Directory directory_;
};

}  // namespace redoubt::backend
