#pragma once

#include "backend/container/limit_files.h"
#include "backend/launch_plan.h"
#include "ipc/channel.h"

namespace redoubt::backend {

// The supervisor tells the child that its ids are mapped and its cgroup joined.
struct Proceed {
  static constexpr uint8_t kType = 101;
  uint64_t max_processes = 0;
  int landlock_version = 0;
  bool cpus_pinned = false;
  bool watches_sysinfo = false;
  LimitFiles limit_files;
  static void fields(auto& self, auto& visit) {
    visit(self.max_processes, self.landlock_version, self.cpus_pinned, self.watches_sysinfo,
          self.limit_files);
  }
};

// Next come the mounts. `cloned_trees` are the paths of the HostTrees of root's sandbox.
struct SetMounts {
  static constexpr uint8_t kType = 103;
  std::vector<Mount> mounts;
  Strings cloned_trees;
  static void fields(auto& self, auto& visit) { visit(self.mounts, self.cloned_trees); }
};

// Carries one descriptor: each cloned tree in turn, and last the init's program.
struct PassDescriptor {
  static constexpr uint8_t kType = 104;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The child has made the limit files, if there are any. A writable mount of them comes with this.
struct LimitFilesMade {
  static constexpr uint8_t kType = 110;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The child has made the overlays of the layered mounts.
struct LayersMade {
  static constexpr uint8_t kType = 105;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The child is confined. These descriptors are passed with it: the seccomp listener, the root, the
// StreamEnds that are open, /proc/sysvipc/shm, and the NetworkSockets.
struct Confined {
  static constexpr uint8_t kType = 102;
  bool lists_segments = false;
  static void fields(auto& self, auto& visit) { visit(self.lists_segments); }
};

// The life of the child from clone until it runs the init. The plan has no mounts yet.
[[noreturn]] void set_up_and_run_init(LaunchPlan plan, ipc::Channel supervisor);

}  // namespace redoubt::backend
