#include "workspace/mirror/snapshot.h"

#include "base/path.h"

namespace redoubt::workspace {
namespace {

const ManifestRow* if_shown(const ManifestRow* row) {
  return row != nullptr && !row->has(ManifestRow::kHidden) ? row : nullptr;
}

}  // namespace

Result<Snapshot::Ref> Snapshot::open(const Directory& mirror, const std::string& id) {
  TreeManifest manifest = TRY(TreeManifest::open(mirror, join_path(kManifestsName, id)));
  auto snapshot =
      std::make_shared<Snapshot>(id, std::move(manifest), TRY(mirror.subdirectory(kLayersName)));
  snapshot->names_ = snapshot->facts()["layers"].texts();
  for (const std::string& name : snapshot->names_)
    snapshot->layers_.push_back(TRY(snapshot->top_.subdirectory(name)));
  return snapshot;
}

Result<Version> Snapshot::find(const std::string& path) const {
  const ManifestRow* row = if_shown(manifest_.find(path));
  if (row == nullptr) return Version();
  if (row->is_directory()) return Version{.entry = {.type = row->type, .mode = row->mode}};
  const Version found =
      row->layer < layers_.size() ? TRY(Version::in(layers_[row->layer], path)) : Version();
  // A power cut may have taken the copy, which must not pass for a deletion.
  return found.exists() ? found : Version::from_fingerprint(std::string(kUnknownFingerprint));
}

Strings Snapshot::names_in(const std::string& directory) const {
  Strings names;
  const ManifestRow* row = if_shown(manifest_.find(directory));
  if (row == nullptr) return names;
  for (const ManifestRow* child : manifest_.children_of(*row)) {
    if (if_shown(child) != nullptr) names.push_back(base_name(manifest_.path_of(*child)));
  }
  return names;
}

bool Snapshot::is_hidden(const std::string& path) const {
  for (std::string at = path; !at.empty(); at = parent_path(at)) {
    const ManifestRow* row = manifest_.find(at);
    if (row == nullptr) continue;
    return row->type != Entry::Type::kSpecial &&
           row->has(ManifestRow::kHidden | ManifestRow::kRedacted);
  }
  return false;
}

bool Snapshot::is_linked(const std::string& path) const {
  const ManifestRow* row = manifest_.find(path);
  return row != nullptr && row->has(ManifestRow::kLinked);
}

bool Snapshot::rows_agree(const ManifestRow* own, const Snapshot& other,
                          const ManifestRow* others) const {
  own = if_shown(own);
  others = if_shown(others);
  if (own == nullptr || others == nullptr) return own == others;
  if (own->type != others->type || own->mode != others->mode) return false;
  if (own->is_directory() || names_.at(own->layer) == other.names_.at(others->layer)) return true;
  constexpr unsigned kDoubtful = ManifestRow::kRacy | ManifestRow::kRedacted;
  return !own->has(kDoubtful) && !others->has(kDoubtful) && own->inode == others->inode &&
         own->size == others->size && own->modified_ns == others->modified_ns &&
         own->changed_ns == others->changed_ns;
}

bool Snapshot::surely_agrees_with(const Snapshot& other, const std::string& path) const {
  return rows_agree(manifest_.find(path), other, other.manifest_.find(path));
}

Strings Snapshot::paths_unlike(const Snapshot& other) const {
  Strings paths;
  auto own = manifest_.rows();
  auto others = other.manifest_.rows();
  while (!own.empty() || !others.empty()) {
    const std::string_view left = own.empty() ? "" : manifest_.path_of(own[0]);
    const std::string_view right = others.empty() ? "" : other.manifest_.path_of(others[0]);
    const bool in_both = !own.empty() && !others.empty() && left == right;
    const bool in_own =
        in_both || others.empty() || (!own.empty() && precedes_in_tree(left, right));
    const bool in_other = in_both || !in_own;
    if (!rows_agree(in_own ? own.data() : nullptr, other, in_other ? others.data() : nullptr))
      paths.emplace_back(in_own ? left : right);
    if (in_own) own = own.subspan(1);
    if (in_other) others = others.subspan(1);
  }
  return paths;
}

}  // namespace redoubt::workspace
