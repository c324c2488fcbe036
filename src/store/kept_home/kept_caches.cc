#include "store/kept_home/kept_caches.h"

#include <algorithm>

#include "base/path.h"
#include "base/units.h"
#include "store/kept_home/home_listing.h"
#include "store/kept_home/layer_folding.h"
#include "workspace/overlay_marks.h"
#include "workspace/version.h"

namespace redoubt::store {
namespace {

constexpr const char* kBaseLayerName = "base";
constexpr const char* kNextLayerName = "draft";
constexpr const char* kCacheSizeName = "size";

// What may be copied at a start, for each cache.
struct CopyBudget {
  int64_t entries = 10'000;
  int64_t bytes = 256 * kMiB;

  bool covers(const workspace::Tree& tree, const std::string& path) {
    const workspace::Version found = tree.at(path);
    bytes -= static_cast<int64_t>(found.is_file() ? found.entry.size : 0);
    return --entries >= 0 && bytes >= 0 &&
           (!found.is_directory() ||
            std::ranges::all_of(tree.names_in(path), [&](const auto& name) {
              return covers(tree, join_path(path, name));
            }));
  }
};

// The sandbox may have closed any of them.
void open_up_to(const Directory& home, const std::string& path) {
  std::string at;
  for (const std::string& name : split(path, '/')) {
    at = join_path(at, name);
    ignore_failure(open_despite_mode(home, at));
  }
}

// Has a layered home show what its lower layers have at this path.
Result<> uncover(const Directory& home, const std::string& path) {
  TRY(home.remove(path));
  for (std::string at = parent_path(path); !at.empty(); at = parent_path(at)) {
    if (const auto directory = home.subdirectory(at)) TRY(workspace::make_transparent(*directory));
    if (home.has(at) && !TRY(workspace::examine(home, at)).exists()) TRY(home.remove(at));
  }
  return {};
}

}  // namespace

Result<KeptCaches> KeptCaches::open(const ProjectHome& project) {
  KeptCaches caches;
  caches.top_ = TRY(project.directory().make_subdirectory(kFolderName));
  caches.base_ = TRY(caches.top_.make_subdirectory(kBaseLayerName));
  for (const DirectoryEntry& entry : TRY(caches.top_.entries()))
    caches.recent_number_ = std::max(caches.recent_number_, parse_unsigned(entry.name).value_or(0));
  if (caches.recent_number_ > 0)
    caches.recent_ = TRY(caches.top_.subdirectory(concat(caches.recent_number_)));
  for (const ProjectHome::Run& run : TRY(project.runs())) {
    if (run.is_alive)
      caches.mounted_.insert(caches.mounted_.end(), run.cache_layers.begin(),
                             run.cache_layers.end());
  }
  return caches;
}

Strings KeptCaches::present(const Strings& paths) const {
  Strings found;
  for (const std::string& path : paths) {
    const bool has_recent = recent_number_ > 0;
    if ((has_recent && workspace::DiskTree(recent_).at(path).exists()) ||
        (base_.has(path) && !(has_recent && hides_path(recent_, path))))
      found.push_back(path);
  }
  return found;
}

Strings KeptCaches::layers() const {
  if (recent_number_ == 0) return {kBaseLayerName};
  return {concat(recent_number_), kBaseLayerName};
}

Result<> KeptCaches::mask_within(const std::string& path, const Strings& paths,
                                 const Directory& mask) const {
  workspace::PathSet names;
  for (const Directory* layer : {&base_, &recent_}) {
    if (layer->fd() < 0) continue;
    for (std::string& name : workspace::DiskTree(*layer).names_in(path))
      names.insert(std::move(name));
  }
  for (const std::string& name : names) {
    const std::string inner = join_path(path, name);
    const auto is_beneath = [&](const std::string& named) { return is_within(named, inner); };
    if (contains(paths, inner)) continue;
    if (std::ranges::any_of(paths, is_beneath)) {
      TRY(mask_within(inner, paths, mask));
    } else {
      TRY(mask.make_subdirectory(path));
      TRY(workspace::make_whiteout(mask, inner));
    }
  }
  return {};
}

Result<> KeptCaches::mask_all_but(const Strings& paths, const Directory& mask) const {
  return mask_within("", paths, mask);
}

Result<bool> KeptCaches::copy_into(const Directory& home, const std::string& path) const {
  std::vector<const Directory*> layers;
  if (recent_number_ == 0 || !hides_path(recent_, path)) layers.push_back(&base_);
  if (recent_number_ > 0) layers.push_back(&recent_);
  CopyBudget budget;
  for (const Directory* layer : layers) {
    if (!budget.covers(workspace::DiskTree(*layer), path)) return false;
  }
  Folding folding;
  for (const Directory* layer : layers) TRY(fold_path(*layer, home, path, folding));
  return true;
}

// Afterwards the topmost layer is one that no run has mounted.
Result<> KeptCaches::prepare_to_write() {
  const std::string recent = concat(recent_number_);
  for (const DirectoryEntry& entry : TRY(top_.entries())) {
    if (!contains(Strings{kBaseLayerName, kCacheSizeName, recent}, entry.name) &&
        !contains(mounted_, entry.name))
      TRY(top_.remove(entry.name));
  }
  if (!is_mounted()) {
    Folding folding{.way = Folding::Way::kMove};
    if (recent_number_ > 0) TRY(fold_path(recent_, base_, "", folding));
    // Renamed first: part of its whiteouts would be a different layer.
    if (recent_number_ > 0) TRY(top_.move(recent, top_, kNextLayerName));
    recent_ = Directory();
    recent_number_ = 0;
    return top_.remove(kNextLayerName);
  }
  if (recent_number_ > 0 && !contains(mounted_, recent)) return {};
  const Directory next = TRY(top_.make_subdirectory(kNextLayerName));
  Folding folding{.way = Folding::Way::kLink, .below = &base_};
  if (recent_number_ > 0) TRY(fold_path(recent_, next, "", folding));
  TRY(top_.move(kNextLayerName, top_, concat(++recent_number_)));
  recent_ = TRY(top_.subdirectory(concat(recent_number_)));
  return {};
}

Result<> KeptCaches::add(const Addition& addition, KeptReport& report) {
  const Directory& home = addition.home;
  Strings changed;
  for (const std::string& path : addition.paths) {
    open_up_to(home, path);
    if (home.has(path) || (addition.is_layered && hides_path(home, path))) changed.push_back(path);
  }
  if (changed.empty()) return {};
  TRY(prepare_to_write());
  const Directory& target = recent_number_ > 0 ? recent_ : base_;
  Folding folding{.way = addition.is_layered ? Folding::Way::kMove : Folding::Way::kCopy,
                  .is_from_sandbox = true,
                  .below = recent_number_ > 0 ? &base_ : nullptr,
                  .most_bytes = addition.most_bytes};
  for (const std::string& path : changed) {
    if (addition.is_layered && contains(addition.shown, path) && hides_path(home, path))
      TRY(erase_path(target, path, folding));
    TRY(fold_path(home, target, path, folding));
    if (addition.is_layered) TRY(uncover(home, path));
    if (const size_t count = std::exchange(folding.left_out, 0); count > 0) {
      report.warnings.push_back(concat(counted(count, "file"), " of the cache ~/", path,
                                       " cannot be kept: links out of it, very long paths",
                                       " and what is past ", format_bytes(addition.most_bytes),
                                       " never are"));
    }
  }
  report.cache_bytes = folding.bytes;
  return set_estimated_bytes(estimated_bytes() + folding.bytes);
}

uint64_t KeptCaches::estimated_bytes() const {
  return parse_unsigned(top_.read(kCacheSizeName).value_or("")).value_or(0);
}

Result<> KeptCaches::set_estimated_bytes(uint64_t bytes) const {
  return top_.replace(kCacheSizeName, concat(bytes));
}

bool has_cache_changes(const Directory& home, const Strings& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) { return home.has(path); });
}

}  // namespace redoubt::store
