#pragma once

#include "backend/launch_plan.h"

// A sandbox's mounts are made twice. The relay's container has the real ones, which decide what can
// be read and written. The guest's container has the same places, taken from the relay's views.
namespace redoubt::backend {

constexpr const char* kRelayPath = "/dev/shm/.redoubt-relay";

// Whether the guest gets this mount's source as a disk.
inline bool is_image(const Mount& mount) {
  return mount.is_root() && mount.kind == Mount::Kind::kLayered;
}

std::vector<Mount> mounts_for_relay(std::vector<Mount> mounts, const std::string& program);
// `mounts` are as check_layout gives them.
std::vector<Mount> mounts_for_guest(const std::vector<Mount>& mounts);

}  // namespace redoubt::backend
