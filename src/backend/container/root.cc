#include "backend/container/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "backend/container/kernel_filesystems.h"
#include "backend/container/mount_api.h"
#include "backend/container/places.h"
#include "backend/container/root_user.h"
#include "base/directory.h"
#include "base/mount_table.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

using Kind = Mount::Kind;

constexpr uint64_t kHarmless = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr uint64_t kReadOnly = kHarmless | MOUNT_ATTR_RDONLY;

// Whether this is a regular file or a directory, and not on a kernel filesystem such as proc or
// sysfs.
bool is_data(const Fd& opened) {
  constexpr long kWindows[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC,         DEVPTS_SUPER_MAGIC,
                               NSFS_MAGIC,       CGROUP2_SUPER_MAGIC, CGROUP_SUPER_MAGIC,
                               DEBUGFS_MAGIC};
  struct statfs filesystem{};
  const auto status = file_status(opened.get());
  return status && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)) &&
         fstatfs(opened.get(), &filesystem) == 0 && !contains(kWindows, filesystem.f_type);
}

class RootBuilder {
 public:
  RootBuilder(const LaunchPlan& plan, BareRoot bare, HostTrees trees)
      : plan_(plan),
        places_(std::move(bare.root)),
        scratch_(std::move(bare.scratch)),
        trees_(std::move(trees)) {}

  const Directory& root() const { return places_.root(); }

  // overlayfs accepts only attached mounts as layers. These are attached in the old root, and are
  // detached with it.
  Result<> attach_scratch(bool trees_are_detached) {
    TRY(attach(TRY(duplicate(scratch_.root().fd())), AT_FDCWD, "/dev"));
    empty_ = TRY(scratch_.root().subdirectory("empty"));
    if (!trees_are_detached) return {};
    for (const auto& [path, tree] : trees_) TRY(scratch_.put_mount(concat(tree.get()), tree));
    return {};
  }

  // Those that show the image are made once it is the root, and before any mount covers it.
  Result<> make_layers() {
    for (const Mount& mount : plan_.mounts) {
      if (mount.kind != Kind::kLayered || mount.shows_image != has_image_) continue;
      layers_[mount.target] = TRY(located(make_layered(mount), mount.target));
    }
    return {};
  }

  Result<> add(const Mount& mount) {
    if (merged_.contains(&mount)) return {};
    const std::string path = mount.target.substr(1);
    if (mount.existing == Mount::Existing::kKept && root().has(path)) return {};
    switch (mount.kind) {
      case Kind::kSystem:
        return put(TRY(clone_tree(AT_FDCWD, mount.source, kReadOnly)), path);
      case Kind::kGranted:
        return add_granted(trees_.at(mount.source), mount.source, path);
      case Kind::kWritable:
        return put(TRY(clone_tree(trees_.at(mount.source).get(), "", own_attributes())), path);
      case Kind::kLayered:
        TRY(put(layers_.at(mount.target), path));
        return mount.is_root() ? make_layers() : Result<>();
      case Kind::kMemory:
        return put(TRY(new_filesystem("tmpfs", memory_options(), own_attributes())), path);
      case Kind::kHidden:
        return cover(path);
      case Kind::kDirectory:
        return places_.put_directory(path);
      case Kind::kFile:
        if (mount.existing == Mount::Existing::kExtended)
          return places_.extend_file(path, mount.source);
        return places_.put_file(path, mount.source, mount.mode);
      case Kind::kLink:
        return places_.put_link(path, mount.source);
      case Kind::kMerged:
        return put(TRY(make_merged(mount)), path);
      case Kind::kScript:
        return put(TRY(make_script(mount)), path);
    }
    return fail("unknown kind of mount");
  }

  Result<> seal() const {
    for (const Fd& frame : sealed_later_) TRY(make_read_only(frame.get()));
    return has_image_ ? Result<>() : make_read_only(root().fd());
  }

 private:
  // Of the trees that the sandbox writes. A set-id bit there gives only an id of the sandbox's.
  uint64_t own_attributes() const { return plan_.root_ids ? MOUNT_ATTR_NODEV : kHarmless; }

  Result<> put(const Fd& mount, const std::string& path) {
    return path.empty() ? replace_root(mount) : places_.put_mount(path, mount);
  }

  // Detach the bare root first: pivot_root moves one old root aside, not a stack of them.
  Result<> replace_root(const Fd& image) {
    std::map<std::string, Fd> kept;
    for (const char* name : {"dev", "proc", "sys"})
      kept[name] = TRY(clone_tree(root().fd(), name, 0));
    TRY(check(umount2(proc_path(root().fd()).c_str(), MNT_DETACH), "cannot replace the root"));
    TRY(attach(image, TRY(open_file("/", O_PATH)).get()));
    places_ = Places(Directory(TRY(duplicate(image.get())), "/"));
    for (auto& [name, tree] : kept) {
      TRY(places_.put_mount(name, tree));
      if (name != "proc") sealed_later_.push_back(std::move(tree));
    }
    has_image_ = true;
    if (!plan_.root_ids) return {};
    return check(fchownat(image.get(), "", 0, 0, AT_EMPTY_PATH), "cannot give / to root");
  }

  Result<> cover(const std::string& path) const {
    const auto place = root().open_file(path, O_PATH);
    if (!place && place.error().is_not_found()) return {};
    if (!place) return Failure(place.error());
    const bool is_directory = S_ISDIR(TRY(file_status(place->get())).st_mode);
    return attach(
        TRY(clone_tree(scratch_.root().fd(), is_directory ? "empty" : "empty-file", kReadOnly)),
        place->get());
  }

  Result<Fd> make_script(const Mount& script) const {
    const std::string name = concat("script-", &script - plan_.mounts.data());
    TRY(scratch_.root().create(name, script.source, 0555));
    return clone_tree(scratch_.root().fd(), name, kReadOnly);
  }

  Strings memory_options() const {
    const uint64_t most = std::min(plan_.limits.memory_bytes.value_or(UINT64_MAX),
                                   plan_.limits.disk_bytes.value_or(UINT64_MAX));
    if (most == UINT64_MAX) return {"mode=1777", "size=25%"};
    return {"mode=1777", concat("size=", most), concat("nr_inodes=", kKiB + (most / kKiB))};
  }

  Result<std::vector<Fd>> open_lower_layers(const Mount& mount) const {
    std::vector<Fd> layers;
    for (const std::string& name : mount.lower_layers()) {
      const bool is_absolute = name.starts_with('/');
      Fd tree = TRY(duplicate(trees_.at(is_absolute ? name : mount.source).get()));
      layers.push_back(is_absolute
                           ? std::move(tree)
                           : TRY(Directory(std::move(tree), mount.source).open_file(name, O_PATH)));
    }
    if (mount.shows_image) {
      // An earlier run may have moved it, or left a link on the way.
      const std::string path = mount.target.substr(1);
      TRY(Places(TRY(root().subdirectory(""))).put_directory(path));
      layers.push_back(TRY(root().open_file(path, O_PATH)));
    }
    return layers;
  }

  // Layers are named by descriptor, so commas and colons in their paths do not matter.
  Result<Fd> make_layered(const Mount& mount) const {
    const Directory own(TRY(duplicate(trees_.at(parent_path(mount.upper)).get())), "");
    const Fd upper = TRY(own.open_file(base_name(mount.upper), O_PATH));
    const Fd work = TRY(own.open_file(base_name(mount.work), O_PATH));
    const std::vector<Fd> layers = TRY(open_lower_layers(mount));
    Strings paths;
    // An option has at most 255 bytes, so the lower layers are named from /proc/self/fd.
    TRY(check(chdir("/proc/self/fd"), "cannot enter /proc/self/fd"));
    for (const Fd& layer : layers) paths.push_back(concat(layer.get()));
    const std::string lower = join(paths, ":");
    // Without "volatile", every unmount would flush the host's whole filesystem.
    auto overlay = new_filesystem("overlay",
                                  {"lowerdir=" + lower, "upperdir=" + proc_path(upper.get()),
                                   "workdir=" + proc_path(work.get()), "userxattr", "volatile"},
                                  own_attributes());
    if (!overlay &&
        contains(std::vector{EINVAL, ENODEV, EOPNOTSUPP}, overlay.error().errno_value)) {
      overlay.error().kind = ErrorKind::kUnsupported;
    }
    return overlay;
  }

  // A read-only overlay, whose top layer has the files, links and mount points that go in the tree.
  Result<Fd> make_merged(const Mount& tree) {
    Places top(
        TRY(scratch_.root().make_subdirectory(concat("top-", &tree - plan_.mounts.data()), 0755)));
    Strings covered;
    for (const Mount& mount : plan_.mounts) {
      const auto covers = [&](const std::string& other) { return is_within(mount.target, other); };
      if (&mount == &tree || mount.kind == Kind::kHidden || !is_within(mount.target, tree.target) ||
          std::ranges::any_of(covered, covers)) {
        continue;
      }
      TRY(located(make_place(top, relative_path(mount.target, tree.target), mount), mount.target));
      if (contains(std::array{Kind::kFile, Kind::kLink, Kind::kDirectory}, mount.kind)) {
        merged_.insert(&mount);
      } else {
        covered.push_back(mount.target);
      }
    }
    const std::string layers =
        concat(proc_path(top.root().fd()), ":", proc_path(trees_.at(tree.source).get()));
    return new_filesystem("overlay", {"lowerdir=" + layers, "userxattr"}, kReadOnly);
  }

  Result<> make_place(Places& places, const std::string& path, const Mount& mount) const {
    if (mount.kind == Kind::kFile) return places.put_file(path, mount.source);
    if (mount.kind == Kind::kLink) return places.put_link(path, mount.source);
    const bool is_file = (mount.kind == Kind::kSystem && !is_directory(mount.source)) ||
                         (mount.kind == Kind::kGranted &&
                          !S_ISDIR(TRY(file_status(trees_.at(mount.source).get())).st_mode));
    return is_file ? places.put_file(path, "") : places.put_directory(path);
  }

  // A socket or FIFO seen through an overlay is not connected to the host's, as it would be through
  // a bind mount.
  Result<> add_granted(const Fd& source, const std::string& host_path, const std::string& path) {
    if (!is_data(source)) {
      return fail("only ordinary files and directories can be shown to a sandbox",
                  "leave it out; a service is reached through a route");
    }
    if (S_ISREG(TRY(file_status(source.get())).st_mode)) {
      return put(TRY(clone_tree(source.get(), "", kReadOnly)), path);
    }
    if (!mount_beneath(plan_.host_mounts, host_path).empty()) {
      return add_piecewise(Directory(TRY(duplicate(source.get())), host_path), path);
    }
    const std::string layers = concat(proc_path(source.get()), ":", proc_path(empty_.fd()));
    return put(TRY(or_fix(new_filesystem("overlay", {"lowerdir=" + layers, "userxattr"}, kReadOnly),
                          "copy it to a local filesystem such as ext4, and name the copy")),
               path);
  }

  // overlayfs does not see the submounts of its lower directory, so each entry gets a mount of its
  // own.
  Result<> add_piecewise(const Directory& source, const std::string& path) {
    Fd frame = TRY(new_filesystem("tmpfs", {"mode=0755"}, kHarmless));
    TRY(put(frame, path));
    for (const DirectoryEntry& entry : TRY(TRY(source.subdirectory("")).entries())) {
      const std::string inner = join_path(path, entry.name);
      if (entry.type == DT_LNK) {
        TRY(root().make_link(inner, TRY(source.link_target(entry.name))));
      } else if (auto opened = source.open_file(entry.name, O_PATH); opened && is_data(*opened)) {
        auto added = add_granted(*opened, source.path_of(entry.name), inner);
        if (!added && added.error().errno_value != EACCES) return added;
      }
    }
    sealed_later_.push_back(std::move(frame));
    return {};
  }

  const LaunchPlan& plan_;
  Places places_;
  Places scratch_;
  HostTrees trees_;
  std::map<std::string, Fd> layers_;  // by target
  std::set<const Mount*> merged_;     // those that a top layer has already
  Directory empty_;
  std::vector<Fd> sealed_later_;
  bool has_image_ = false;
};

Result<> pivot_into(const Directory& root) {
  TRY(check(fchdir(root.fd()), "cannot enter the new root"));
  TRY(check(syscall(SYS_pivot_root, ".", "."), "cannot change to the new root"));
  TRY(check(umount2(".", MNT_DETACH), "cannot let go of the host's root"));
  return check(chdir("/"), "cannot enter the new root");
}

}  // namespace

Result<BareRoot> make_bare_root() {
  // MS_SLAVE: mounts made on the host still propagate in, and ours never propagate out.
  TRY(check(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr),
            "cannot separate the mounts from the host's"));
  // A mount on top of "/" hides nothing: absolute paths still start from the process's old root.
  Fd root = TRY(new_filesystem("tmpfs", {"mode=0755"}, kHarmless));
  TRY(attach(root, TRY(open_file("/", O_PATH)).get()));
  BareRoot bare{.root = Directory(std::move(root), "/"),
                .scratch = Directory(TRY(new_filesystem("tmpfs", {}, kHarmless)), "scratch")};
  TRY(add_kernel_filesystems(bare.root));
  TRY(bare.scratch.make_subdirectory("empty"));
  TRY(bare.scratch.create("empty-file", "", 0444));
  return bare;
}

Result<> enter_new_root(const LaunchPlan& plan, BareRoot bare, HostTrees cloned,
                        const std::function<Result<>()>& on_layers_made) {
  const bool detached = !cloned.empty();
  HostTrees trees = detached ? std::move(cloned) : TRY(open_host_trees(plan));
  // Not before, since the way to those trees may be open only to the user's groups.
  if (plan.root_ids) TRY(become_root());
  RootBuilder builder(plan, std::move(bare), std::move(trees));
  TRY(builder.attach_scratch(detached));
  TRY(builder.make_layers());
  TRY(on_layers_made());
  for (const Mount& mount : plan.mounts) TRY(located(builder.add(mount), mount.target));
  if (plan.root_ids) TRY(protect_init(builder.root()));
  TRY(builder.seal());
  return pivot_into(builder.root());
}

}  // namespace redoubt::backend
