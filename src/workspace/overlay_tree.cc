#include "workspace/overlay_tree.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/overlay_marks.h"

namespace redoubt::workspace {
namespace {

enum class Beneath : uint8_t { kNoEntry, kShows, kHidden };

Beneath look_beneath(const Directory& layer, const std::string& path) {
  const auto directory = layer.subdirectory(path);
  if (!directory) return layer.has(path) ? Beneath::kHidden : Beneath::kNoEntry;
  return is_opaque(*directory) ? Beneath::kHidden : Beneath::kShows;
}

}  // namespace

bool layer_covers(const Directory& layer, const std::string& path) {
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    const Beneath beneath = look_beneath(layer, path.substr(0, end));
    if (beneath != Beneath::kShows) return beneath == Beneath::kHidden;
  }
  return false;
}

Result<std::vector<Directory>> OverlayTree::open_layers(const Strings& paths) {
  std::vector<Directory> layers;
  layers.reserve(paths.size());
  for (const std::string& path : paths) layers.push_back(TRY(Directory::open(path)));
  return layers;
}

Result<Version> OverlayTree::find(const std::string& path) const {
  for (const Directory& layer : layers_) {
    if (const auto status = TRY(layer.status(path)))
      return Version{.entry = Entry::from(*status), .tree = &layer, .path = path};
    if (&layer != &layers_.back() && layer_covers(layer, path)) break;
  }
  return Version();
}

Result<std::vector<Directory>> OverlayTree::layers_at(const std::string& directory) const {
  std::vector<Directory> found;
  for (const Directory& layer : layers_) {
    const auto status = TRY(layer.status(directory));
    if (status && S_ISDIR(status->st_mode)) found.push_back(TRY(layer.subdirectory(directory)));
    if (&layer != &layers_.back() && layer_covers(layer, join_path(directory, "."))) break;
  }
  return found;
}

Result<std::vector<DirectoryEntry>> OverlayTree::entries(const std::string& directory) const {
  const std::vector<Directory> layers = TRY(layers_at(directory));
  if (layers.size() == 1) return layers[0].entries();
  std::vector<DirectoryEntry> found;
  PathSet seen;
  for (const Directory& layer : layers) {
    for (DirectoryEntry& entry : TRY(layer.entries())) {
      if (seen.insert(entry.name).second) found.push_back(std::move(entry));
    }
  }
  return found;
}

Strings OverlayTree::names_in(const std::string& directory) const {
  Strings names;
  for (DirectoryEntry& entry : entries(directory).value_or(std::vector<DirectoryEntry>()))
    names.push_back(std::move(entry.name));
  return names;
}

bool OverlayTree::covers(const std::string& path) const {
  return std::ranges::any_of(layers_,
                             [&](const Directory& layer) { return layer_covers(layer, path); });
}

bool OverlayTree::is_opaque_at(const std::string& directory) const {
  return std::ranges::any_of(layers_, [&](const Directory& layer) {
    return look_beneath(layer, directory) == Beneath::kHidden;
  });
}

}  // namespace redoubt::workspace
