// The packer reads a sandbox's trees and its image, writes one archive, and exits. It can write
// nothing else, and can read nothing else.
#include <sched.h>
#include <unistd.h>

#include "confine/worker.h"
#include "image/unpack/workers.h"
#include "snapshot/change_walk.h"

namespace redoubt::snapshot {
namespace {

// In a user namespace it can read those of the user's files that a sandbox has made unreadable.
Result<> gain_access_to_own_files() {
  const std::string users = concat(geteuid(), " ", geteuid(), " 1");
  const std::string groups = concat(getegid(), " ", getegid(), " 1");
  TRY(or_fix(check(unshare(CLONE_NEWUSER), "cannot create a user namespace"),
             "run redoubt doctor"));
  TRY(write_file("/proc/self/setgroups", "deny"));
  TRY(write_file("/proc/self/gid_map", groups));
  return write_file("/proc/self/uid_map", users);
}

Result<> confine_packer(const PackPlan& plan) {
  if (!plan.ids && geteuid() != 0) TRY(gain_access_to_own_files());
  confine::Confinement confinement{.filter = confine::SyscallFilter::kPack,
                                   .memory_bytes = image::kWorkerMemory,
                                   .keeps_file_capabilities = true};
  const auto allow = [&](const Strings& paths) {
    for (const std::string& path : paths)
      confinement.paths.push_back({path, confine::PathAccess::kRead});
  };
  allow(plan.image);
  allow(plan.base);
  for (const PackedTree& tree : plan.trees) allow(tree.directories);
  return confine::confine_worker(confinement);
}

Result<> serve_packer(ipc::Channel& parent) {
  const PackPlan plan = TRY(parent.receive<PackPlan>());
  TRY(confine_packer(plan));
  const auto writer = TRY(image::ArchiveWriter::open(kArchiveFd, image::Compression::kZstd));
  PackReport report = TRY(write_changes(plan, *writer, [&](uint64_t bytes) {
    return image::tell(parent, PackReport{.bytes = bytes});
  }));
  report.is_done = true;
  return image::tell(parent, report);
}

}  // namespace

int run_packer() {
  return image::run_worker("redoubt-pack", serve_packer);
}

}  // namespace redoubt::snapshot
