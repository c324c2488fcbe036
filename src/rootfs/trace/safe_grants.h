#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "store/host.h"

namespace redoubt::rootfs {

// What --trace-missing may suggest. The agent chooses what it looks for, and may hope that the user
// pastes whatever is suggested.
class SafeGrants {
 public:
  explicit SafeGrants(const store::Host& host);

  // The paths to give --read so that a sandbox finds this one, which exists and has no links in it.
  // None unless it is plainly a toolchain or a system setting.
  Strings for_path(const std::string& path);

 private:
  Strings for_toolchain(const std::string& path);
  Strings for_installation(const std::string& root, const std::string& path);
  bool is_harmless_part(const std::string& part);

  std::string home_;
  Strings data_homes_;  // where applications keep keyrings and histories
  std::map<std::string, bool> harmless_parts_;
};

}  // namespace redoubt::rootfs
