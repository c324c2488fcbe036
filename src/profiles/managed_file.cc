#include "profiles/managed_file.h"

#include "base/file.h"
#include "profiles/named_programs.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {

void bring_managed_file(policy::Policy& profile, const UserSetup& user, const UserSettings& file) {
  if (!file.settings.exists()) {
    if (file_status(file.path))
      user.notice(file.path + " is not copied into the sandbox: it is empty or cannot be parsed");
    return;
  }
  UserSettings inside = file;
  if (const Strings removed = rootfs::remove_credentials(inside.settings); !removed.empty())
    user.notice(rootfs::removal_notice(file.path, removed));
  profile.etc_files[file.path] = rootfs::format_settings(file.path, inside.settings);
  bring_named_programs(profile, user, inside);
}

}  // namespace redoubt::profiles
