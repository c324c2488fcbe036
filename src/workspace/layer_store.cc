#include "workspace/layer_store.h"

#include "base/path.h"
#include "confine/owner_access.h"
#include "workspace/copy.h"
#include "workspace/frozen_list.h"

namespace redoubt::workspace {
namespace {

// In the project's store, while its layers are emptied or filled: what they have is nobody's work.
constexpr const char* kRenewingName = "renewing";

}  // namespace

bool is_old_layer(const Directory& store) {
  return store.has(kHostListingName);
}

bool is_prepared(const WorkspaceRoot& root) {
  const auto store = Directory::open(root.store);
  if (!store || store->has(kRenewingName)) return false;
  // Without its link, a layer that has something in it is damaged, and must not pass for new.
  return store->has(kSnapshotLinkName) || is_old_layer(*store) ||
         !DiskTree(*store).names_in(kUpperName).empty() ||
         store->has(join_path(kFrozenListsName, kProjectListName));
}

bool is_copy(const WorkspaceRoot& root) {
  return is_regular_file(join_path(root.store, kCopyListingName));
}

std::string mirror_of(const WorkspaceRoot& root) {
  std::string name =
      parent_path(read_link(-1, join_path(root.store, kSnapshotLinkName)).value_or(""));
  return parse_unsigned(name, 16) ? name : "";
}

Result<Snapshot::Ref> open_snapshot(const Directory& state, const std::string& mirror,
                                    const std::string& id) {
  return Snapshot::open(TRY(state.subdirectory(join_path(kMirrorsName, mirror))), id);
}

Result<> set_snapshot(const Directory& store, const std::string& mirror, const std::string& id) {
  TRY(store.remove(kSnapshotLinkName));
  return store.make_link(kSnapshotLinkName, join_path(mirror, id));
}

Result<> erase_baseline(const Directory& store) {
  for (const char* name : {kBaselineName, kBaseContentsName, kSyncedLinkName})
    TRY(store.remove(name));
  return {};
}

PathSet snapshots_in_use(const Strings& stores, const std::string& mirror) {
  PathSet ids;
  for (const std::string& store : stores) {
    const std::string target = read_link(-1, join_path(store, kSnapshotLinkName)).value_or("");
    if (parent_path(target) != mirror) continue;
    ids.insert(base_name(target));
    const std::string synced = read_link(-1, join_path(store, kSyncedLinkName)).value_or("");
    for (std::string& id : split(synced, ' ')) ids.insert(std::move(id));
  }
  return ids;
}

Result<SnapshotSet> SnapshotSet::take(const WorkspaceSpec& spec, const Directory& state,
                                      const HostGit& git, const Request& request,
                                      const CopyProgress& progress) {
  SnapshotSet taken;
  const std::string& project = spec.roots.at(0).host;
  for (size_t i = 0; i < spec.roots.size(); ++i) {
    const Directory host =
        TRY(or_fix(Directory::open(spec.roots[i].host), "put it back, or discard the sandbox"));
    std::string name = request.keeps_mirrors ? mirror_of(spec.roots[i]) : "";
    if (name.empty()) name = Mirror::name_for(project, host.path());
    Mirror& mirror = taken.mirrors_.emplace_back(TRY(Mirror::open(state, name)));
    MirrorRequest how{.rules = spec.hiding,
                      .project = i == 0 ? nullptr : taken.snapshots_[0],
                      .progress = progress};
    if (i < request.follows.size())
      how.follows = TRY(open_snapshot(state, name, request.follows[i]));
    taken.snapshots_.push_back(
        TRY(located(mirror.take(host, project, git, how), "cannot mirror " + host.path())));
    taken.names_.push_back(std::move(name));
  }
  return taken;
}

Result<> SnapshotSet::start_layers(const WorkspaceSpec& spec, bool as_copy) const {
  const Directory first = TRY(Directory::open(spec.roots[0].store));
  const bool is_used = first.has(kSnapshotLinkName) || first.has(kRenewingName);
  if ((is_used || as_copy) && !first.has(kRenewingName)) TRY(first.create(kRenewingName, ""));
  for (size_t i = spec.roots.size(); i-- > 0;) {
    const Directory store = TRY(Directory::open(spec.roots[i].store));
    if (is_used) {
      for (const std::string& name : DiskTree(store).names_in(kUpperName))
        TRY(confine::remove_as_any_owner(store, join_path(kUpperName, name)));
      TRY(forget_frozen_layers_of_store(store));
      TRY(store.remove(kCopyListingName));
      TRY(erase_baseline(store));
    }
    TRY(set_snapshot(store, names_[i], snapshots_[i]->id()));
    if (as_copy) TRY(fill_copy(*snapshots_[i], store));
  }
  return is_used || as_copy ? first.remove(kRenewingName) : Result<>();
}

void SnapshotSet::remove_unused(const WorkspaceSpec& spec) const {
  for (size_t i = 0; i < mirrors_.size(); ++i) {
    if (!mirrors_[i].has_grown()) continue;
    ignore_failure(mirrors_[i].remove_unused([&] {
      return spec.all_stores().map(
          [&](const Strings& stores) { return snapshots_in_use(stores, names_[i]); });
    }));
  }
}

}  // namespace redoubt::workspace
