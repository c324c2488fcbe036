#include "image/layer_stack.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/xattr.h>

#include <set>

#include "base/path.h"

namespace redoubt::image {
namespace {

// Unlike a missing name, a file, link or whiteout on the way hides the layers beneath.
bool is_cut_off(const Error& error) {
  return error.errno_value == ENOTDIR || error.errno_value == ELOOP;
}

bool is_marked_opaque(const Directory& directory) {
  char value = 0;
  return fgetxattr(directory.fd(), "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

}  // namespace

// Read at the first use: a start needs none.
struct LayerStack::StoredOwners {
  Directory layer;
  OwnerList list;
  bool is_read = false;

  Result<const OwnerList*> get() {
    if (!is_read) list = TRY(read_owners(layer));
    is_read = true;
    return &list;
  }
};

// A FIFO stands in where the filesystem has no whiteouts, and so cannot carry an overlay either.
bool is_whiteout(const FileStatus& status, bool is_stored) {
  return (S_ISCHR(status.st_mode) && status.st_rdev == 0) ||
         (is_stored && S_ISFIFO(status.st_mode));
}

Result<> LayerStack::add_stored(Directory layer) {
  auto tree = std::make_shared<const Directory>(TRY(layer.subdirectory(kTreeName)));
  auto owners = std::make_shared<StoredOwners>();
  owners->layer = std::move(layer);
  tiers_.push_back({.directory = std::move(tree), .owners = std::move(owners)});
  return {};
}

void LayerStack::add_tree(Directory tree) {
  tiers_.push_back({.directory = std::make_shared<const Directory>(std::move(tree))});
}

void LayerStack::add_stack(const LayerStack& lower) {
  tiers_.insert(tiers_.end(), lower.tiers_.begin(), lower.tiers_.end());
}

Strings LayerStack::paths() const {
  Strings paths;
  for (const Tier& tier : tiers_) paths.push_back(tier.directory->path());
  return paths;
}

Result<LayerStack::Located> LayerStack::locate(const std::string& relative) const {
  for (const Tier& tier : tiers_) {
    const auto opened = tier.directory->open_file(relative, O_PATH | O_NOFOLLOW);
    if (!opened && opened.error().errno_value == ENOENT) continue;
    if (!opened && is_cut_off(opened.error())) break;
    if (!opened) return Failure(opened.error());
    const FileStatus status = TRY(file_status(opened->get()));
    if (is_whiteout(status, tier.owners != nullptr)) break;
    return Located{&tier, status};
  }
  return Located();
}

Result<const Directory*> LayerStack::holder_of(const std::string& relative) const {
  const Located found = TRY(locate(relative));
  if (found.tier == nullptr) return fail_with_errno(ENOENT, "cannot open /" + relative);
  return found.tier->directory.get();
}

Result<std::optional<FileStatus>> LayerStack::status(const std::string& relative) const {
  const Located found = TRY(locate(relative));
  if (found.tier == nullptr) return std::nullopt;
  return found.status;
}

bool LayerStack::has(const std::string& relative) const {
  return locate(relative).value_or(Located()).tier != nullptr;
}

Result<std::string> LayerStack::link_target(const std::string& relative) const {
  return TRY(holder_of(relative))->link_target(relative);
}

Result<Fd> LayerStack::open_regular(const std::string& relative) const {
  return TRY(holder_of(relative))->open_regular(relative);
}

Result<std::string> LayerStack::read(const std::string& relative, size_t limit) const {
  return TRY(holder_of(relative))->read(relative, limit);
}

Result<LayerStack> LayerStack::child(const std::string& name) const {
  LayerStack inner;
  for (const Tier& tier : tiers_) {
    auto opened = tier.directory->subdirectory(name);
    if (!opened && opened.error().errno_value == ENOENT) continue;
    if (!opened && is_cut_off(opened.error())) break;
    if (!opened) return Failure(opened.error());
    const bool is_last = !tier.owners && is_marked_opaque(*opened);
    inner.tiers_.push_back({std::make_shared<const Directory>(std::move(*opened)), tier.owners,
                            join_path(tier.prefix, name)});
    if (is_last) break;
  }
  return inner;
}

Result<LayerStack> LayerStack::subdirectory(const std::string& relative) const {
  LayerStack inner = *this;
  for (const std::string& name : split(relative, '/')) inner = TRY(inner.child(name));
  return inner;
}

Result<Strings> LayerStack::names() const {
  std::map<std::string, bool> shows;
  for (const Tier& tier : tiers_) {
    for (DirectoryEntry& entry : TRY(tier.directory->entries())) {
      const bool is_special = entry.type == DT_CHR || entry.type == DT_FIFO;
      const bool is_shown = !is_special || has(entry.name);
      shows.try_emplace(std::move(entry.name), is_shown);
    }
  }
  Strings names;
  for (const auto& [name, is_shown] : shows) {
    if (is_shown) names.push_back(name);
  }
  return names;
}

Result<Strings> LayerStack::names_apart_from(const LayerStack& other) const {
  const Strings shared = other.paths();
  std::set<std::string> names;
  for (const Tier& tier : tiers_) {
    if (contains(shared, tier.directory->path())) continue;
    for (DirectoryEntry& entry : TRY(tier.directory->entries()))
      names.insert(std::move(entry.name));
  }
  return Strings(names.begin(), names.end());
}

Result<std::optional<LayerStack::Found>> LayerStack::find(const std::string& relative) const {
  const auto [tier, status] = TRY(locate(relative));
  if (tier == nullptr) return std::nullopt;
  Ownership owner{status.st_uid, status.st_gid, status.st_mode & 07777};
  if (tier->owners) {
    const OwnerList& list = *TRY(tier->owners->get());
    const auto listed = list.find(join_path(tier->prefix, relative));
    owner = listed != list.end() ? listed->second : Ownership{.mode = owner.mode};
  }
  LayerEntry entry{.kind = LayerEntry::kind_of(status.st_mode),
                   .path = relative,
                   .mode = owner.mode,
                   .size = S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0,
                   .modified = status.st_mtim,
                   .uid = owner.uid,
                   .gid = owner.gid};
  if (S_ISLNK(status.st_mode)) entry.target = TRY(tier->directory->link_target(relative));
  return Found{std::move(entry), status, tier->owners != nullptr};
}

}  // namespace redoubt::image
