#include "image/unpack/layer_marks.h"

#include "base/path.h"
#include "image/tree_copy.h"

namespace redoubt::image {
namespace {

Result<> hide_entry(const Directory& parent, const LayerStack& lower, const std::string& name);

Result<> hide_entries(const Directory& directory, const LayerStack& lower) {
  for (const std::string& name : TRY(lower.names())) TRY(hide_entry(directory, lower, name));
  return {};
}

// A whiteout spares what its own layer has brought. One that hides nothing would show in listings.
Result<> hide_entry(const Directory& parent, const LayerStack& lower, const std::string& name) {
  const auto status = TRY(parent.status(name));
  if (!status) return lower.has(name) ? put_whiteout(parent, name) : Result<>();
  if (!S_ISDIR(status->st_mode)) return {};
  const LayerStack inner = TRY(lower.subdirectory(name));
  return hide_entries(TRY(parent.subdirectory(name)), inner);
}

}  // namespace

Result<> put_whiteouts(const Directory& tree, const LayerStack& lower, const LayerMarks& marks) {
  if (lower.empty()) return {};
  // A later entry of the layer may have replaced the directory of a mark.
  for (const std::string& path : marks.hidden) {
    if (const auto parent = tree.subdirectory(parent_path(path)))
      TRY(hide_entry(*parent, TRY(lower.subdirectory(parent_path(path))), base_name(path)));
  }
  for (const std::string& path : marks.cleared) {
    if (const auto directory = tree.subdirectory(path))
      TRY(hide_entries(*directory, TRY(lower.subdirectory(path))));
  }
  return {};
}

}  // namespace redoubt::image
