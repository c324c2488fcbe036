#include "backend/microvm/guest/views.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "backend/microvm/guest/modules.h"
#include "backend/microvm/guest_agent_messages.h"

namespace redoubt::backend {
namespace {

constexpr const char* kConnections = "/sys/fs/fuse/connections";

Result<Fd> mount_view(const char* place) {
  Fd device = TRY(open_device("/dev/fuse", O_RDWR | O_NONBLOCK));
  TRY(mount_at(place, "fuse",
               concat("fd=", device.get(),
                      ",rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions")));
  return device;
}

}  // namespace

Result<> mount_at(const char* place, const char* type, const std::string& options) {
  TRY(make_directories(place, 0755));
  return check(mount(type, place, type, MS_NOSUID, options.c_str()), "cannot mount ", place);
}

Result<std::vector<Fd>> mount_views() {
  using namespace guest_agent_protocol;
  std::vector<Fd> views;
  for (const char* place : {kFixedView, kChangingView}) views.push_back(TRY(mount_view(place)));
  TRY(mount_at(kConnections, "fusectl"));
  // Only the initramfs for images has these.
  if (!is_directory("/modules/disk")) return views;
  TRY(load_modules("disk"));
  TRY(open_device("/dev/vda", O_RDONLY));
  TRY(make_directories(kImageDisk, 0755));
  TRY(check(mount("/dev/vda", kImageDisk, "ext4", MS_RDONLY, nullptr), "cannot mount the image"));
  views.push_back(TRY(mount_view(kLayerView)));
  return views;
}

uint64_t unanswered_requests() {
  uint64_t count = 0;
  const auto connections = Directory::open(kConnections).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : connections.value_or(std::vector<DirectoryEntry>())) {
    const auto text = read_file(concat(kConnections, "/", entry.name, "/waiting"));
    count += parse_unsigned(trim(text.value_or(""))).value_or(0);
  }
  return count;
}

}  // namespace redoubt::backend
