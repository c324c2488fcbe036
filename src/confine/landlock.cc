#include "confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

namespace redoubt::confine {
namespace {

// These constants are missing from the oldest kernel headers that we build with.
constexpr uint64_t kTruncate = 1U << 14;       // version 3
constexpr uint64_t kScopeAbstractSockets = 1;  // version 6
constexpr uint64_t kScopeSignals = 2;          // version 6
struct RulesetAttributes {
  uint64_t filesystem = 0;
  uint64_t network = 0;
  uint64_t scopes = 0;
};

constexpr uint64_t kRightsOfVersion2 = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;

uint64_t rights_for(PathAccess access) {
  constexpr uint64_t kRead =
      LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  if (access == PathAccess::kList) return LANDLOCK_ACCESS_FS_READ_DIR;
  if (access == PathAccess::kRead) return kRead & ~LANDLOCK_ACCESS_FS_EXECUTE;
  if (access == PathAccess::kReadAndRun) return kRead;
  if (access == PathAccess::kWriteExisting)
    return kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
  return UINT64_MAX;
}

}  // namespace

Result<int> landlock_version() {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 0 && (errno == ENOSYS || errno == EOPNOTSUPP)) return 0;
  TRY(or_fix(check(version, "cannot ask the kernel about Landlock"),
             "allow the landlock_* calls in the seccomp profile that redoubt runs under"));
  return static_cast<int>(version);
}

Result<> restrict_paths(int version, const std::vector<PathGrant>& grants) {
  if (version == 0) return {};
  const RulesetAttributes attributes{
      .filesystem = kRightsOfVersion2 | (version >= 3 ? kTruncate : 0),
      .scopes = version >= 6 ? kScopeAbstractSockets | kScopeSignals : 0};
  const Fd ruleset =
      TRY(own(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
              "cannot create a Landlock ruleset"));
  for (const PathGrant& grant : grants) {
    const Fd place = TRY(open_file(grant.path, O_PATH));
    const bool is_directory = S_ISDIR(TRY(file_status(place.get())).st_mode);
    const landlock_path_beneath_attr rule{
        .allowed_access = rights_for(grant.access) & attributes.filesystem &
                          (is_directory ? UINT64_MAX : ~LANDLOCK_ACCESS_FS_READ_DIR),
        .parent_fd = place.get()};
    TRY(check(syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
              "cannot add a Landlock rule for ", grant.path));
  }
  return check(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "cannot enforce Landlock");
}

}  // namespace redoubt::confine
