#include "workspace/worker/layer.h"

#include "base/path.h"
#include "workspace/frozen_list.h"
#include "workspace/mirror/mirror.h"

namespace redoubt::workspace {
namespace {

// Within kScratchSpaceName, which a review may fill but neither make nor remove.
constexpr const char* kScratchFilesName = "review/files";

}  // namespace

Result<Directory> open_upper(const Directory& store) {
  const auto upper = store.subdirectory(kUpperName);
  if (!upper || !upper->status("")) TRY(change_mode(store.fd(), kUpperName, S_IRWXU));
  return store.subdirectory(kUpperName);
}

Result<std::unique_ptr<Layer>> Layer::open(const WorkspaceRoot& root, const Directory& state,
                                           bool is_git_directory) {
  auto layer = std::make_unique<Layer>();
  layer->is_git_directory_ = is_git_directory;
  layer->host_ = TRY(or_fix(Directory::open(root.host),
                            "put it back, or discard the sandbox; if you have moved it: redoubt "
                            "apply NAME --moved-to DIR"));
  const Directory& store = layer->store_ = TRY(Directory::open(root.store));
  const Strings frozen = TRY(frozen_layers_of_store(root.store));
  std::vector<Directory> written = TRY(OverlayTree::open_layers(frozen));
  written.insert(written.begin(), TRY(open_upper(store)));
  layer->written_.emplace(std::move(written));

  const std::string rescue =
      concat("copy what you need from ", layer->upper().path(), frozen.empty() ? "" : " and ",
             join(frozen, " and "), ", then discard the sandbox");
  const std::string target = store.link_target(kSnapshotLinkName).value_or("");
  if (target.empty()) return fail(store.path_of(kSnapshotLinkName) + " is damaged", rescue);
  layer->mirror_name_ = parent_path(target);
  const Directory mirror =
      TRY(or_fix(state.subdirectory(join_path(kMirrorsName, layer->mirror_name_)), rescue));
  layer->lower_ = TRY(or_fix(Snapshot::open(mirror, base_name(target)), rescue));
  layer->baseline_ = TRY(Baseline::open(store, layer->written(), mirror, layer->lower_,
                                        TRY(examine(store, kSnapshotLinkName)).modified_ns));
  if (store.has(kCopyListingName))
    layer->copy_listing_ = TRY(or_fix(Listing::open(store, kCopyListingName), rescue));
  return layer;
}

Layer::~Layer() {
  if (scratch_.fd() >= 0) ignore_failure(store_.remove(kScratchFilesName));
}

Result<Version> Layer::find(const std::string& path) const {
  if (Version own = TRY(written_->find(path)); own.tree != nullptr) return own;
  return is_covered(path) ? Version() : lower_->find(path);
}

Strings Layer::names_in(const std::string& directory) const {
  PathSet names;
  for (std::string& name : written_->names_in(directory)) names.insert(std::move(name));
  if (!is_covered(join_path(directory, "."))) {
    for (std::string& name : lower_->names_in(directory)) names.insert(std::move(name));
  }
  std::erase_if(names, [&](const auto& name) { return !at(join_path(directory, name)).exists(); });
  return {names.begin(), names.end()};
}

bool Layer::shows_from_below(const std::string& path) const {
  if (is_copy() || layer_covers(upper(), path)) return false;
  for (const Directory& layer : frozen()) {
    if (layer.has(path)) return DiskTree(layer).at(path).exists();
    if (layer_covers(layer, path)) return false;
  }
  return lower_->at(path).exists();
}

bool Layer::is_untouched_copy(const std::string& path, const Entry& now) const {
  return copy_listing_ && now.exists() && !now.is_directory() && !baseline_->is_exception(path) &&
         copy_listing_->is_intact(upper(), path, now);
}

bool Layer::is_or_was_hidden(const std::string& path) const {
  return baseline_->written_blind.contains(path) || is_hidden(path);
}

bool Layer::is_link_to_hidden(const std::string& path) const {
  return contains(baseline_->snapshot()->facts()["links"].texts(), path);
}

Result<const Directory*> Layer::scratch() const {
  if (scratch_.fd() < 0) {
    TRY(store_.remove(kScratchFilesName));
    scratch_ = TRY(store_.make_subdirectory(kScratchFilesName));
  }
  return &scratch_;
}

Result<Version> Layer::keep_in_scratch(const Version& file) const {
  const Directory& place = *TRY(scratch());
  const std::string name = concat(++scratch_files_);
  TRY(copy_entry(*file.tree, file.path, file.entry, place, name));
  return Version::in(place, name);
}

Result<Version> Layer::keep_in_scratch(std::string_view bytes, mode_t mode) const {
  const Directory& place = *TRY(scratch());
  const std::string name = concat(++scratch_files_);
  TRY(place.create(name, bytes));
  return TRY(Version::in(place, name)).with_mode(mode);
}

}  // namespace redoubt::workspace
