#include "store/frozen/home_paths.h"

#include <algorithm>

#include "base/path.h"
#include "store/frozen/thawing.h"
#include "store/kept_home/kept_home.h"
#include "store/sandbox_layout.h"
#include "workspace/database_names.h"
#include "workspace/frozen_list.h"
#include "workspace/overlay_tree.h"

namespace redoubt::store {
namespace {

// These are written whatever the policy says; see rootfs/pnpm_store.h.
constexpr const char* kPnpmSettings = ".config/pnpm";

void add_kept_paths(const std::vector<policy::KeptPath>& kept, Strings& paths) {
  for (const auto& [pattern, kind] : kept) {
    if (kind == policy::KeptPath::Kind::kCache) continue;
    const size_t wild = pattern.find_first_of("*?[");
    if (wild != std::string::npos) {
      paths.push_back(parent_path(pattern.substr(0, wild + 1)));
    } else {
      std::ranges::move(workspace::database_files(pattern), std::back_inserter(paths));
    }
  }
}

}  // namespace

Result<> claim_home_paths(const StoredSandbox& sandbox, const policy::Policy& policy) {
  const Directory& directory = sandbox.directory();
  Strings paths = policy.copy_to_home;
  for (const auto& [path, text] : policy.home_files) paths.push_back(path);
  paths.emplace_back(kPnpmSettings);
  if (!sandbox.record().is_fresh && !sandbox.record().project.empty())
    add_kept_paths(policy.keep, paths);
  return TRY(has_frozen_in_home(directory, paths)) ? thaw_tree(sandbox, kHomeTree) : Result<>();
}

Result<workspace::PathSet> unshared_home_paths(const Directory& sandbox, const Directory& home) {
  const SandboxLayout layout = SandboxLayout::load(sandbox).value_or(SandboxLayout());
  Strings paths(layout.settings.begin(), layout.settings.end());
  paths.emplace_back(kPnpmSettings);
  if (const auto terms = TRY(home_terms_of(sandbox))) add_kept_paths(terms->selection.paths, paths);
  workspace::PathSet unshared;
  for (std::string& path : paths) {
    while (workspace::layer_covers(home, path)) path = parent_path(path);
    unshared.insert(std::move(path));
  }
  return unshared;
}

Result<bool> has_frozen_in_home(const Directory& sandbox, const Strings& paths) {
  for (const std::string& place : TRY(workspace::frozen_layers(sandbox, kHomeTree.name))) {
    const Directory layer = TRY(Directory::open(place));
    const auto is_there = [&](const std::string& path) {
      return layer.has(path) || workspace::layer_covers(layer, path);
    };
    if (std::ranges::any_of(paths, is_there)) return true;
  }
  return false;
}

}  // namespace redoubt::store
