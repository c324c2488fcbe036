#include "rootfs/image_mounts.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "confine/owner_access.h"
#include "image/derived_copies.h"
#include "image/owners_layer.h"
#include "image/tree_copy.h"
#include "store/sandbox_layout.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kWholeCopyName = "copy";
constexpr const char* kCopyDraftName = "draft";

}  // namespace

Result<backend::ImageRoot> describe_image(const image::Image& image,
                                          const store::SandboxRecord& record) {
  TRY(image::lock_derived_copies(TRY(Directory::open(parent_path(image.lock.path()))), false));
  backend::ImageRoot root{.directory = image.lock.path(), .digest = image.record.digest};
  image::TreeCopy how{.links = !record.is_root};
  std::optional<confine::IdMap> ids;
  if (record.is_root) {
    ids = TRY(confine::find_id_map(record.own_uid, record.own_gid));
    root.digest += " " + image::owners_layer_name(*ids);
    how.on_disk = [map = *ids](const image::LayerStack::Found& found) {
      return image::owner_on_host(found.entry, map);
    };
  }
  root.write_tree = [files = image.root, how, ids](const std::string& path) -> Result<> {
    const Directory top = TRY(Directory::open(path));
    TRY(image::copy_stack(files, top, how));
    if (!ids) return {};
    // An idmapped mount goes by the owner of the top directory.
    return check(fchown(top.fd(), ids->users.own_on_host, ids->groups.own_on_host),
                 "cannot set the owner of ", path);
  };
  return root;
}

Result<Directory> ImageMounts::make_own(const Directory& parent, const std::string& name) const {
  // The last run may have closed it.
  if (const auto status = TRY(parent.status(name));
      status && (status->st_mode & S_IRWXU) != S_IRWXU)
    TRY(change_mode(parent.fd(), name, (status->st_mode & 0777) | S_IRWXU));
  Directory directory = TRY(parent.make_subdirectory(name));
  if (plan_.runs_as_another_user) {
    TRY(check(fchown(directory.fd(), plan_.on_host.uid, plan_.on_host.gid), "cannot hand over ",
              directory.path()));
  }
  return directory;
}

bool ImageMounts::can_overlay() const {
  constexpr long kNeverUpper[] = {OVERLAYFS_SUPER_MAGIC, NFS_SUPER_MAGIC, V9FS_MAGIC,
                                  ECRYPTFS_SUPER_MAGIC, FUSE_SUPER_MAGIC};
  const Directory& own = sandbox_.directory();
  struct statfs filesystem{};
  return !own.has(join_path(store::StoredSandbox::kSystemName, kWholeCopyName)) &&
         (fstatfs(own.fd(), &filesystem) < 0 || !contains(kNeverUpper, filesystem.f_type)) &&
         (fremovexattr(own.fd(), "user.redoubt") == 0 || errno == ENODATA);
}

// Sandboxes that root starts have host ids of their own, and yet share an owners layer.
Result<std::optional<confine::IdMap>> ImageMounts::stored_ids() const {
  if (!plan_.root_ids) return std::nullopt;
  return TRY(confine::find_id_map(plan_.root_ids->users.own, plan_.root_ids->groups.own));
}

// What is there already stays.
Result<> ImageMounts::copy(const image::LayerStack& files, const Directory& into) const {
  image::TreeCopy how;
  how.takes = [&](const std::string& path) {
    const auto present = into.status(path).value_or(std::nullopt);
    const auto wanted = present ? files.status(path).value_or(std::nullopt) : std::nullopt;
    return !present || (wanted && S_ISDIR(present->st_mode) && S_ISDIR(wanted->st_mode));
  };
  how.on_disk = [&](const image::LayerStack::Found& found) {
    return plan_.root_ids
               ? image::owner_on_host(found.entry, *plan_.root_ids)
               : image::Ownership{plan_.on_host.uid, plan_.on_host.gid, found.status.st_mode};
  };
  return TRY(confine::OwnerAccess::open(plan_.root_ids.has_value())).run([&]() -> Result<> {
    TRY(image::copy_stack(files, into, how));
    return {};
  });
}

Result<backend::Mount> ImageMounts::prepare_root() const {
  const Directory own = TRY(make_own(sandbox_.directory(), store::StoredSandbox::kSystemName));
  const Directory upper = TRY(make_own(own, workspace::kUpperName));
  TRY(check(fchmod(upper.fd(), 0755), "cannot set a mode"));
  // A volatile overlay leaves a mark here that bars the next mount.
  TRY(own.remove(workspace::kWorkName));
  const Directory work = TRY(make_own(own, workspace::kWorkName));
  if (can_overlay()) {
    Strings lower = TRY(image::lower_directories(image_, TRY(stored_ids())));
    std::string lowest = std::exchange(lower.back(), "");
    return backend::Mount{.kind = backend::Mount::Kind::kLayered,
                          .target = "/",
                          .source = std::move(lowest),
                          .upper = upper.path(),
                          .work = work.path(),
                          .layers = std::move(lower)};
  }
  if (!own.has(kWholeCopyName)) {
    say(concat("working on a copy of the image, which is slower to start: the filesystem of ",
               parent_path(sandbox_.directory().path()), " cannot carry an overlay"));
    TRY(TRY(confine::OwnerAccess::open(plan_.root_ids.has_value())).run([&] {
      return own.remove(kCopyDraftName);
    }));
    TRY(copy(image_.root, TRY(own.make_subdirectory(kCopyDraftName))));
    TRY(own.move(kCopyDraftName, own, kWholeCopyName));
  }
  return backend::Mount{.kind = backend::Mount::Kind::kWritable,
                        .target = "/",
                        .source = TRY(make_own(own, kWholeCopyName)).path()};
}

// The directories at a path of the image, each beneath that of its owners layer if it has one.
Result<Strings> ImageMounts::layers_at(const std::string& path,
                                       const image::LayerStack& files) const {
  if (!plan_.root_ids) return files.paths();
  const Strings plain = files.paths();
  Strings layers;
  std::string above;
  for (const std::string& lower : TRY(image::lower_directories(image_, TRY(stored_ids())))) {
    if (contains(plain, lower + path)) {
      if (parent_path(above) == parent_path(lower) && is_directory(above + path))
        layers.push_back(above + path);
      layers.push_back(lower + path);
    }
    above = lower;
  }
  return layers;
}

// `name` is that of the tree in the sandbox's directory, and `path` that of its files in the image.
Result<bool> ImageMounts::show_in(backend::Mount& mount, const std::string& name,
                                  const std::string& path) const {
  const Directory& own = sandbox_.directory();
  const image::LayerStack files = TRY(image_.root.subdirectory(path));
  const std::string filled = name + ".filled";
  if (path.empty() || own.has(filled) || TRY(files.names()).empty()) return false;
  if (!can_overlay()) {
    TRY(copy(files, TRY(own.subdirectory(name))));
    TRY(own.create(filled, ""));
    return false;
  }
  if (mount.kind == backend::Mount::Kind::kWritable) {
    TRY(make_own(own, ""));
    const Directory work = TRY(make_own(own, name + "-work"));
    TRY(work.remove(workspace::kWorkName));
    mount = {.kind = backend::Mount::Kind::kLayered,
             .target = mount.target,
             .upper = mount.source,
             .work = work.path(),
             .is_workspace = mount.is_workspace};
  }
  // Where root starts the sandbox, an owners layer has exact ids only as part of the mounted image.
  // A microVM's image is not mounted on the host.
  mount.shows_image = plan_.root_ids && !is_microvm_;
  if (mount.shows_image) return true;
  mount.layers = mount.lower_layers();
  for (std::string& layer : TRY(layers_at(path, files))) mount.layers.push_back(std::move(layer));
  return true;
}

Result<Strings> ImageMounts::show_in_own_trees(std::vector<backend::Mount>& mounts) const {
  const image::ImageRecord& record = image_.record;
  Strings targets;
  for (backend::Mount& mount : mounts) {
    const std::string source = mount.upper.empty() ? mount.source : mount.upper;
    const auto is = [&](const char* name) { return source == sandbox_.directory().path_of(name); };
    std::string path;
    if (is(store::StoredSandbox::kHomeName)) path = plan_.root_ids ? mount.target : record.home;
    // Over an earlier release's image, the workspace starts empty as it always has.
    if (is(store::StoredSandbox::kScratchName) && !record.layers.empty()) path = mount.target;
    if (!path.empty() && TRY(show_in(mount, base_name(source), path)))
      targets.push_back(mount.target);
  }
  return targets;
}

void place_workspace(std::vector<backend::Mount>& mounts, const store::StoredSandbox& sandbox,
                     const image::Image& image, bool is_first_run) {
  const image::ImageRecord& record = image.record;
  const std::string& path = record.workspace;
  if (path.empty() || backend::is_kernel_interface(path) ||
      contains(Strings{"/tmp", "/etc", "/dev/shm", record.home, sandbox.record().root_home}, path))
    return;
  const std::string scratch = sandbox.directory().path_of(store::StoredSandbox::kScratchName);
  for (backend::Mount& mount : mounts) {
    if (mount.source == scratch) mount.target = path;
  }
  if (!is_first_run || sandbox.record().project.empty()) return;
  say(concat("the sandbox starts in the project as it is now; for the snapshot's ", printable(path),
             ", add --no-workspace"));
}

}  // namespace redoubt::rootfs
