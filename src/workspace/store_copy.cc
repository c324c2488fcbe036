#include "workspace/store_copy.h"

#include "base/clock.h"
#include "base/path.h"
#include "workspace/copy.h"
#include "workspace/layer_store.h"

namespace redoubt::workspace {
namespace {

bool has_above(const PathSet& paths, std::string path) {
  while (!path.empty()) {
    path = parent_path(path);
    if (paths.contains(path)) return true;
  }
  return false;
}

enum class Extent : uint8_t { kNothing, kPart, kWhole };

Extent extent_in_parts(const StoreCopy& how, const std::string& path) {
  for (const auto& [tree, paths] : how.parts) {
    if (path == tree || !is_within(path, tree)) continue;
    const std::string inner = relative_path(path, tree);
    if (paths.contains(inner) || has_above(paths, inner)) return Extent::kWhole;
    return has_within(paths, inner) ? Extent::kPart : Extent::kNothing;
  }
  return Extent::kWhole;
}

bool is_copied_from_store(const StoreCopy& how, const std::string& path) {
  const Halves top = cut(path, '/');
  if (!top.found && contains(how.left_out, path)) return false;
  // Above the trees that a sandbox writes, redoubt has chosen every name.
  const std::string_view name =
      top.found && contains(how.inner_stores, top.before) ? top.after : std::string_view(path);
  if (!contains(name, '/') &&
      (name == kWorkName || name.ends_with("-work") || name.ends_with(".thawed") ||
       name == kScratchSpaceName || name.starts_with("undo")))
    return false;
  return extent_in_parts(how, path) != Extent::kNothing;
}

}  // namespace

Result<> copy_store(const Directory& from, const Directory& to, const StoreCopy& how) {
  const std::function<bool(const std::string&)> wants = [&](const std::string& path) {
    return is_copied_from_store(how, path);
  };
  TreeCopier::Sources sources;
  sources.push_back({TRY(from.subdirectory("")), how.old_owner, &wants});
  const auto is_split = [&](const std::string& path) {
    return extent_in_parts(how, path) == Extent::kPart;
  };
  TreeCopier copier({how.new_owner, how.has_any_owner, to, "links.draft", is_split});
  TRY(copier.copy_entries(sources, to));

  Strings stores = how.inner_stores;
  stores.emplace_back();
  for (const std::string& store : stores) {
    const std::string name = join_path(store, kCopyListingName);
    if (!from.has(name)) continue;
    const Listing listing = TRY(Listing::open(from, name));
    TRY(to.replace(name, listing.for_copy(copier.successors(), wall_clock_ns())));
    wait_for_file_clock(wall_clock_ns());
  }
  return {};
}

}  // namespace redoubt::workspace
