#include "backend/container/mount_api.h"

#include <fcntl.h>
#include <sys/mount.h>

namespace redoubt::backend {

Result<Fd> new_filesystem(const std::string& type, const Strings& options, uint64_t attributes) {
  const std::string failure = "cannot mount " + type;
  const Fd context = TRY(own(fsopen(type.c_str(), FSOPEN_CLOEXEC), failure));
  for (const std::string& option : options) {
    const Halves halves = cut(option, '=');
    const std::string key(halves.before);
    const std::string value(halves.after);
    TRY(check(fsconfig(context.get(), halves.found ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
                       key.c_str(), halves.found ? value.c_str() : nullptr, 0),
              failure, " with ", key));
  }
  TRY(check(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), failure));
  return own(fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)), failure);
}

Result<Fd> clone_tree(int directory, const std::string& path, uint64_t attributes) {
  Fd tree = TRY(own(open_tree(directory, path.c_str(),
                              OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH),
                    "cannot bind ", path.empty() ? "a mount" : path));
  mount_attr settings{.attr_set = attributes, .propagation = MS_PRIVATE};
  TRY(check(mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &settings, sizeof settings),
            "cannot restrict a mount"));
  return tree;
}

Result<> attach(const Fd& mount, int place, const std::string& name) {
  return check(move_mount(mount.get(), "", place, name.c_str(),
                          MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
               "cannot attach a mount");
}

Result<> make_read_only(int mount) {
  mount_attr settings{.attr_set = MOUNT_ATTR_RDONLY};
  return check(mount_setattr(mount, "", AT_EMPTY_PATH, &settings, sizeof settings),
               "cannot make a mount read-only");
}

Result<> map_owners(const Fd& mount, const Fd& user_namespace) {
  mount_attr settings{.attr_set = MOUNT_ATTR_IDMAP,
                      .userns_fd = static_cast<uint64_t>(user_namespace.get())};
  return check(mount_setattr(mount.get(), "", AT_EMPTY_PATH, &settings, sizeof settings),
               "cannot map the owners of files");
}

}  // namespace redoubt::backend
