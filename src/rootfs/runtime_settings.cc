#include "rootfs/runtime_settings.h"

#include "base/crypto.h"

namespace redoubt::rootfs {

void add_machine_id(Layout& layout, const std::string& sandbox_id) {
  std::string id = sha256_hex("machine-id " + sandbox_id).substr(0, 32) + "\n";
  // The marks of a version 4 UUID, as systemd sets them.
  id[12] = '4';
  id[16] = '8';
  for (const char* path : {"/etc/machine-id", "/var/lib/dbus/machine-id"})
    layout.add_file(path, id);
}

void add_limit_variables(Environment& environment, const policy::Limits& limits) {
  if (!limits.memory_bytes) return;
  // Go's collector lets the heap double, whatever the machine has. This limit is a soft one.
  environment.emplace("GOMEMLIMIT", concat(*limits.memory_bytes / 10 * 9));
}

}  // namespace redoubt::rootfs
