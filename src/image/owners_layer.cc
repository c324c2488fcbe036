#include "image/owners_layer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <set>

#include "base/crypto.h"
#include "base/path.h"
#include "base/report.h"
#include "confine/owner_access.h"
#include "image/layer_store.h"
#include "image/tree_copy.h"

namespace redoubt::image {
namespace {

constexpr uint32_t kNobody = 65534;

bool own_is_root(const confine::IdMap& ids) {
  return ids.users.own == 0 && ids.groups.own == 0;
}

Result<std::set<std::string>> listed_with_parents(const Directory& layer) {
  std::set<std::string> paths;
  for (const auto& [path, owner] : TRY(read_owners(layer))) {
    for (std::string at = path; paths.insert(at).second;) at = parent_path(at);
  }
  return paths;
}

Result<> fill_owners_layer(const Directory& layer, const Directory& tree,
                           const confine::IdMap& ids) {
  LayerStack stack;
  TRY(stack.add_stored(TRY(layer.subdirectory(""))));
  const std::set<std::string> listed = TRY(listed_with_parents(layer));
  uint64_t bytes = 0;
  TreeCopy how;
  how.takes = [&](const std::string& path) { return !own_is_root(ids) || listed.contains(path); };
  how.on_disk = [&](const LayerStack::Found& found) -> std::optional<Ownership> {
    const LayerEntry& entry = found.entry;
    const bool is_right = entry.uid == ids.users.own && entry.gid == ids.groups.own &&
                          entry.mode == (found.status.st_mode & 07777);
    if (is_right && entry.kind != LayerEntry::Kind::kDirectory) return std::nullopt;
    bytes += found.status.st_blocks * S_BLKSIZE;
    return owner_on_host(entry, ids);
  };
  TRY(copy_stack(stack, tree, how));
  TRY(layer.replace(concat(owners_layer_name(ids), kOwnersSizeSuffix), concat(bytes)));
  // An idmapped mount goes by the owner of the top directory.
  return check(fchown(tree.fd(), ids.users.own_on_host, ids.groups.own_on_host),
               "cannot set the owner of ", tree.path());
}

Result<> make_owners_layer(const Directory& layer, const std::string& name,
                           const confine::IdMap& ids) {
  // Of many sandboxes that start together, one makes it.
  const Fd turn = TRY(layer.open_regular(kLayerRecordName));
  TRY(check(TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX)), "cannot lock ", layer.path()));
  if (layer.has(name)) return {};
  if (!own_is_root(ids) && TRY(read_layer_record(layer)).bytes > 100 * kMiB)
    say(concat("copying a layer of the image for the user ", ids.users.own,
               "; later runs reuse it"));
  return TRY(confine::OwnerAccess::open()).run([&]() -> Result<> {
    constexpr const char* kDraft = "owners-draft";
    TRY(layer.remove(kDraft));
    auto filled = fill_owners_layer(layer, TRY(layer.make_subdirectory(kDraft)), ids);
    if (!filled) ignore_failure(layer.remove(kDraft));
    TRY(or_fix(std::move(filled), "check that the disk has room"));
    TRY(check(syncfs(layer.fd()), "cannot write the image to the disk"));
    return layer.move(kDraft, layer, name);
  });
}

}  // namespace

std::string owners_layer_prefix(uint32_t own_uid, uint32_t own_gid) {
  return concat("owners-", own_uid, "-", own_gid, "-");
}

std::string owners_layer_name(const confine::IdMap& ids) {
  std::string text;
  for (const confine::IdLine& line : {ids.users, ids.groups})
    text += concat(line.own, " ", line.own_on_host, " ", line.first, " ");
  return owners_layer_prefix(ids.users.own, ids.groups.own) + sha256_hex(text).substr(0, 8);
}

Ownership owner_on_host(const LayerEntry& entry, const confine::IdMap& ids) {
  const auto on_host = [](const confine::IdLine& line, uint32_t id) {
    return line.on_host(id < confine::kMappedIds ? id : kNobody).value_or(line.own_on_host);
  };
  return {on_host(ids.users, entry.uid), on_host(ids.groups, entry.gid), entry.mode};
}

Result<Strings> lower_directories(const Image& image, const std::optional<confine::IdMap>& ids) {
  if (image.root.empty()) return fail("the image has no files in it", "choose another image");
  Strings directories;
  for (const std::string& tree : image.root.paths()) {
    const Directory layer = ids ? TRY(Directory::open(parent_path(tree))) : Directory();
    if (ids && (!own_is_root(*ids) || layer.has(kOwnersName))) {
      const std::string name = owners_layer_name(*ids);
      if (!layer.has(name)) TRY(make_owners_layer(layer, name, *ids));
      utimensat(layer.fd(), concat(name, kOwnersSizeSuffix).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
      directories.push_back(layer.path_of(name));
    }
    directories.push_back(tree);
  }
  return directories;
}

}  // namespace redoubt::image
