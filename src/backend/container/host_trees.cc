#include "backend/container/host_trees.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "backend/container/mount_api.h"
#include "backend/container/namespaces.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

namespace redoubt::backend {
namespace {

using Kind = Mount::Kind;

bool is_users_tree(const Mount& mount) {
  return mount.kind == Kind::kGranted || mount.kind == Kind::kMerged;
}

// An overlay's source, and those of its layers that lie outside that.
Strings lower_trees(const Mount& mount) {
  Strings trees;
  if (!mount.source.empty()) trees.push_back(mount.source);
  for (const std::string& layer : mount.layers) {
    if (layer.starts_with('/')) trees.push_back(layer);
  }
  return trees;
}

// overlayfs needs its upper and work directories on one mount, so their parent is used for both.
Strings trees_of(const Mount& mount) {
  if (mount.kind == Kind::kLayered) {
    Strings trees = lower_trees(mount);
    trees.push_back(parent_path(mount.upper));
    return trees;
  }
  if (is_users_tree(mount) || mount.kind == Kind::kWritable) return {mount.source};
  return {};
}

// An idmapped mount takes its mapping from a user namespace, and creating one takes a process.
Result<Fd> make_owner_map(Identity on_disk, const LaunchPlan& plan) {
  const Child child = TRY(fork_into_namespaces(0));
  if (child.pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    poll(nullptr, 0, 10'000);
    _exit(0);
  }
  const Result<> mapped =
      plan.root_ids ? confine::write_mount_map(child.pid, *plan.root_ids, on_disk.uid, on_disk.gid)
                    : map_identity(child.pid, on_disk, plan.on_host);
  auto map =
      mapped.and_then([&] { return open_file(concat("/proc/", child.pid, "/ns/user"), O_RDONLY); });
  kill(child.pid, SIGKILL);
  wait_for_exit(child.pid);
  return map;
}

class OwnerMaps {
 public:
  explicit OwnerMaps(const LaunchPlan& plan) : plan_(plan) {}

  Result<> idmap(const Fd& tree) {
    const FileStatus status = TRY(file_status(tree.get()));
    Fd& map = maps_[{status.st_uid, status.st_gid}];
    if (!map) map = TRY(make_owner_map({.uid = status.st_uid, .gid = status.st_gid}, plan_));
    return map_owners(tree, map);
  }

 private:
  const LaunchPlan& plan_;
  std::map<std::pair<uid_t, gid_t>, Fd> maps_;
};

}  // namespace

Result<HostTrees> open_host_trees(const LaunchPlan& plan) {
  HostTrees trees;
  for (const Mount& mount : plan.mounts) {
    for (const std::string& path : trees_of(mount)) trees[path] = TRY(open_file(path, O_PATH));
  }
  return trees;
}

Result<HostTrees> clone_host_trees(const LaunchPlan& plan) {
  HostTrees trees;
  OwnerMaps maps(plan);
  for (const Mount& mount : plan.mounts) {
    for (const std::string& path : trees_of(mount))
      trees[path] = TRY(clone_tree(AT_FDCWD, path, 0));
    // If the idmap fails, the sandbox sees only the tree's world-readable files, which is safe.
    if (is_users_tree(mount)) ignore_failure(maps.idmap(trees[mount.source]));
    if (mount.kind != Kind::kLayered) continue;
    for (const std::string& path : lower_trees(mount)) {
      if (auto mapped = located(maps.idmap(trees[path]), path); !mapped) {
        mapped.error().kind = ErrorKind::kUnsupported;
        return Failure(mapped.error());
      }
    }
  }
  return trees;
}

}  // namespace redoubt::backend
