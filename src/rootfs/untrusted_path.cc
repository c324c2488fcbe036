#include "rootfs/untrusted_path.h"

#include <algorithm>

#include "backend/launch_plan.h"
#include "base/link_walk.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

bool may_look_at(const std::string& path, const MountTable& mounts, const std::string& home) {
  const bool leads_home = is_within(path, home) || is_within(home, path);
  return !backend::is_kernel_interface(path) &&
         std::ranges::none_of(mounts, [&](const MountedFilesystem& mount) {
           const bool asks_a_server = mount.type == "autofs" || mount.type == "afs" ||
                                      (mount.type.starts_with("fuse") && mount.type != "fuseblk");
           return asks_a_server && mount.point != "/" && is_within(path, mount.point) &&
                  !(leads_home && is_within(home, mount.point));
         });
}

}  // namespace

std::string resolve_untrusted_path(const std::string& path, const MountTable& mounts,
                                   const std::string& home, const Strings& avoided) {
  const auto walk = walk_links(path, [&](const std::string& step) {
    const auto contains_it = [&](const std::string& tree) { return is_within(step, tree); };
    return std::ranges::none_of(avoided, contains_it) && may_look_at(step, mounts, home);
  });
  return walk ? walk->path : "";
}

}  // namespace redoubt::rootfs
