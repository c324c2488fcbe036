#include "rootfs/layout.h"

#include <fcntl.h>

#include <algorithm>

#include "base/file.h"
#include "base/link_walk.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

using Kind = backend::Mount::Kind;

// Whether the mount shows what the host has at the same path, or a copy of that.
bool mirrors_host(const backend::Mount* mount) {
  return mount != nullptr && (mount->source == mount->target || mount->is_workspace);
}

}  // namespace

void Layout::add(backend::Mount mount) {
  if (!mounts_.contains(mount.target)) {
    backend::Mount& place = mounts_[mount.target];
    place = std::move(mount);
  }
}

void Layout::show(const std::string& path, Kind kind) {
  if (!shows(path)) add({.kind = kind, .target = path, .source = path});
}

void Layout::add_file(const std::string& target, std::string content) {
  add({.kind = Kind::kFile, .target = target, .source = std::move(content)});
}

void Layout::add_link(const std::string& target, const std::string& leads_to) {
  add({.kind = Kind::kLink, .target = target, .source = leads_to});
}

void Layout::hide(const std::string& path) {
  hidden_.push_back(path);
}

// A directory is made only where there is none, and so covers nothing.
const backend::Mount* Layout::mount_at(const std::string& path) const {
  const auto found = mounts_.find(path);
  return found == mounts_.end() || found->second.kind == Kind::kDirectory ? nullptr
                                                                          : &found->second;
}

const backend::Mount* Layout::mount_above(const std::string& path) const {
  for (std::string at = parent_path(path); at.size() > 1; at = parent_path(at)) {
    if (const backend::Mount* found = mount_at(at)) return found;
  }
  return nullptr;
}

bool Layout::shows(const std::string& path) const {
  const backend::Mount* exact = mount_at(path);
  return mirrors_host(exact != nullptr ? exact : mount_above(path));
}

std::string Layout::follow(const std::string& path, const std::string& avoided) {
  auto walk = walk_links(
      path, [&](const std::string& step) { return avoided.empty() || !is_within(step, avoided); });
  if (!walk) return {};
  followed_links_.merge(walk->links);
  return std::move(walk->path);
}

std::vector<backend::Mount> Layout::finish() const {
  std::vector<backend::Mount> mounts;
  for (const auto& [target, mount] : mounts_) {
    const backend::Mount* above = mount_above(target);
    const bool is_needless = mirrors_host(&mount) && !mount.is_workspace && mirrors_host(above);
    if (!is_needless) mounts.push_back(mount);
  }
  for (const auto& [link, leads_to] : followed_links_) {
    const backend::Mount* above = mount_above(link);
    const auto next = mounts_.lower_bound(link + "/");
    const bool is_taken =
        mounts_.contains(link) || (next != mounts_.end() && is_within(next->first, link));
    const bool has_room = above == nullptr || above->kind == Kind::kMemory ||
                          above->kind == Kind::kMerged ||
                          (above->kind == Kind::kWritable && !above->is_workspace);
    if (has_room && !is_taken && !backend::is_kernel_interface(link)) {
      mounts.push_back({.kind = Kind::kLink, .target = link, .source = leads_to});
    }
  }
  for (const std::string& path : hidden_) cover(path, mounts);
  return mounts;
}

void Layout::cover(const std::string& path, std::vector<backend::Mount>& mounts) const {
  const backend::Mount* above = mount_above(path);
  const bool may_show = (mirrors_host(above) && !above->is_workspace) ||
                        (above != nullptr && above->kind == Kind::kMerged);
  std::erase_if(mounts, [&](const backend::Mount& mount) {
    return is_within(mount.target, path) && ((mirrors_host(&mount) && !mount.is_workspace) ||
                                             (may_show && mount.kind == Kind::kDirectory));
  });
  const auto covers_it = [&](const backend::Mount& mount) {
    return mount.target == path || (mount.kind == Kind::kHidden && is_within(path, mount.target));
  };
  if (may_show && std::ranges::none_of(mounts, covers_it))
    mounts.push_back({.kind = Kind::kHidden, .target = path});
}

}  // namespace redoubt::rootfs
