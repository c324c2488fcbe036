#include "rootfs/fork_mounts.h"

#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "store/sandbox_trees.h"
#include "workspace/frozen_list.h"
#include "workspace/overlay_tree.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kEditableSettings[] = {"hosts", "hostname", "host.conf",
                                                  "nsswitch.conf"};

Result<> turn_into_overlay(const Directory& sandbox, const store::SandboxTree& tree,
                           const Strings& frozen, backend::Mount& mount) {
  const std::string name = concat(tree.path, "-work");
  const Directory work = TRY(sandbox.make_subdirectory(name));
  // A volatile overlay leaves a mark here that bars the next mount.
  TRY(work.remove("work"));
  const FileStatus owner = TRY(sandbox.status(tree.path)).value_or(FileStatus{});
  TRY(check(geteuid() == 0 ? fchown(work.fd(), owner.st_uid, owner.st_gid) : 0, "cannot hand over ",
            work.path()));
  mount.kind = backend::Mount::Kind::kLayered;
  mount.upper = std::exchange(mount.source, frozen[0]);
  mount.work = work.path();
  mount.layers = frozen;
  mount.layers[0].clear();  // the source itself
  return {};
}

}  // namespace

Result<> add_frozen_copies(const store::StoredSandbox& sandbox,
                           std::vector<backend::Mount>& mounts) {
  const Directory& top = sandbox.directory();
  if (!top.has(workspace::kFrozenListsName)) return {};
  for (const store::SandboxTree& tree : store::kSandboxTrees) {
    const Strings frozen = TRY(workspace::frozen_layers(top, tree.name));
    if (frozen.empty()) continue;
    const std::string own = top.path_of(tree.path);
    const auto mount = std::ranges::find_if(mounts, [&](const backend::Mount& one) {
      return (one.kind == backend::Mount::Kind::kWritable ? one.source : one.upper) == own;
    });
    if (mount == mounts.end()) continue;
    if (mount->kind == backend::Mount::Kind::kWritable) {
      TRY(turn_into_overlay(top, tree, frozen, *mount));
      continue;
    }
    mount->layers = mount->lower_layers();
    mount->layers.insert(mount->layers.begin(), frozen.begin(), frozen.end());
  }
  return {};
}

Result<> keep_edited_settings(const store::StoredSandbox& sandbox, bool had_copy,
                              std::vector<backend::Mount>& mounts) {
  const Directory& top = sandbox.directory();
  const Strings layers = had_copy ? Strings{top.path_of("system/copy")}
                                  : TRY(store::written_layers(top, store::kSystemTree));
  const workspace::OverlayTree written(TRY(workspace::OverlayTree::open_layers(layers)));
  std::erase_if(mounts, [&](const backend::Mount& mount) {
    if (mount.kind != backend::Mount::Kind::kFile || parent_path(mount.target) != "/etc" ||
        !contains(kEditableSettings, base_name(mount.target)))
      return false;
    // An empty one may be what an interrupted start has left.
    const workspace::Version own = written.at(mount.target.substr(1));
    return own.is_link() || (own.is_file() && own.entry.size > 0);
  });
  return {};
}

}  // namespace redoubt::rootfs
