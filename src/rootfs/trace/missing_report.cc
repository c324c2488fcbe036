#include "rootfs/trace/missing_report.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/path.h"
#include "rootfs/trace/safe_grants.h"
#include "rootfs/untrusted_path.h"

namespace redoubt::rootfs {
namespace {

class MissingReporter {
 public:
  MissingReporter(const store::Host& host, const MountTable& mounts, const std::string& project)
      : host_(host),
        mounts_(mounts),
        project_(project),
        state_(real_path(host.state_path()).value_or(host.state_path())),
        safe_grants_(host) {}

  void add(const std::string& path) {
    const std::string real = resolve(path);
    if (real.empty() || is_in_project(real) || !seen_.insert(real).second) return;
    const auto covers = [&](const std::string& grant) { return is_within(real, grant); };
    if (std::ranges::any_of(granted_, covers)) return;
    Strings grants = is_within(real, state_) ? Strings() : safe_grants_.for_path(real);
    if (grants.empty()) {
      report_.others.push_back(real);
      return;
    }
    std::erase_if(grants, [&](const std::string& grant) { return !granted_.insert(grant).second; });
    if (grants.empty()) return;
    for (std::string& grant : grants) grant = as_spelled(grant, absolute_path("/", path));
    report_.suggestions.push_back({.looked_for = real, .grants = std::move(grants)});
  }

  MissingReport finish() {
    // A shell or a search looks at each directory on the way to a file.
    const Strings all(seen_.begin(), seen_.end());
    std::erase_if(report_.others, [&](const std::string& path) {
      const auto next = std::ranges::lower_bound(all, path + "/");
      return next != all.end() && is_within(*next, path);
    });
    return std::move(report_);
  }

 private:
  std::string resolve(const std::string& path) const {
    return resolve_untrusted_path(path, mounts_, host_.real_home);
  }

  bool is_in_project(const std::string& path) const {
    return !project_.empty() && is_within(path, project_);
  }

  // Keeps the path's own spelling, since --read also recreates the links in it, such as /opt/tool
  // to /opt/tool-1.2. But never through a link that a sandbox can write, which it could point at a
  // secret before the next run.
  std::string as_spelled(const std::string& grant, const std::string& looked_for) const {
    if (is_within(looked_for, "/usr")) return grant;
    Strings written_by_sandboxes = {state_};
    if (!project_.empty()) written_by_sandboxes.push_back(project_);
    for (std::string at = looked_for; at != "/"; at = parent_path(at)) {
      const std::string real =
          resolve_untrusted_path(at, mounts_, host_.real_home, written_by_sandboxes);
      if (real == grant) return at;
      if (real == parent_path(grant)) return join_path(at, base_name(grant));
    }
    return grant;
  }

  const store::Host& host_;
  const MountTable& mounts_;
  const std::string& project_;
  std::string state_;
  SafeGrants safe_grants_;
  std::set<std::string> seen_;
  std::set<std::string> granted_;
  MissingReport report_;
};

}  // namespace

MissingReport report_missing(const backend::MissingPaths& missing, const store::Host& host,
                             const MountTable& host_mounts, const std::string& project) {
  MissingReporter reporter(host, host_mounts, project);
  for (const std::string& path : missing.paths()) reporter.add(path);
  return reporter.finish();
}

}  // namespace redoubt::rootfs
