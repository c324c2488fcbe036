#include "backend/launch_plan.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::backend {

bool is_kernel_interface(const std::string& path) {
  return is_within(path, "/proc") || is_within(path, "/sys") ||
         (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

Result<std::vector<Mount>> check_layout(std::vector<Mount> mounts) {
  std::ranges::sort(mounts, {}, &Mount::target);
  for (size_t i = 0; i < mounts.size(); ++i) {
    const std::string& target = mounts[i].target;
    if ((target == "/" && !mounts[i].is_root()) || target != absolute_path("/", target) ||
        is_kernel_interface(target) || (i > 0 && target == mounts[i - 1].target)) {
      return fail(concat(target, " cannot come from the host, since a sandbox has its own"),
                  "name another path, or one beneath it");
    }
  }
  return mounts;
}

}  // namespace redoubt::backend
