#include "backend/microvm/guest_layout.h"

#include <ranges>

#include "backend/microvm/guest_agent_messages.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

using Kind = Mount::Kind;

// Whether the path is already served by a FUSE view, which shows whatever the host has mounted or
// hidden there.
bool is_in_a_view(const std::vector<Mount>& made, const std::string& path) {
  for (const Mount& above : std::views::reverse(made)) {
    if (above.kind == Kind::kDirectory || !is_within(path, above.target)) continue;
    return above.kind == Kind::kWritable || above.kind == Kind::kSystem;
  }
  return false;
}

}  // namespace

std::vector<Mount> mounts_for_relay(std::vector<Mount> mounts, const std::string& program) {
  for (Mount& mount : mounts) {
    // The guest has its own tmpfs mounts, so that it cannot fill the host's memory.
    if (mount.kind == Kind::kMemory) mount.kind = Kind::kDirectory;
    if (is_image(mount))
      mount = {Kind::kWritable, wire_protocol::kLayerPath, parent_path(mount.upper)};
  }
  mounts.push_back({.kind = Kind::kGranted, .target = kRelayPath, .source = program});
  return mounts;
}

std::vector<Mount> mounts_for_guest(const std::vector<Mount>& mounts) {
  std::vector<Mount> made;
  for (const Mount& mount : mounts) {
    const auto from = [&](const char* view) { return concat(view, mount.target); };
    if (is_image(mount)) {
      made.push_back({.kind = Kind::kLayered,
                      .target = "/",
                      .source = guest_agent_protocol::kImageDisk,
                      .upper = join_path(guest_agent_protocol::kLayerView, base_name(mount.upper)),
                      .work = join_path(guest_agent_protocol::kLayerView, base_name(mount.work))});
    } else if (mount.kind == Kind::kWritable || mount.kind == Kind::kLayered) {
      made.push_back({Kind::kWritable, mount.target, from(guest_agent_protocol::kChangingView)});
    } else if (mount.kind == Kind::kSystem || mount.kind == Kind::kGranted ||
               mount.kind == Kind::kMerged) {
      made.push_back({Kind::kSystem, mount.target, from(guest_agent_protocol::kFixedView)});
    } else if (mount.kind == Kind::kMemory || !is_in_a_view(made, mount.target)) {
      made.push_back(mount);
    }
  }
  return made;
}

}  // namespace redoubt::backend
