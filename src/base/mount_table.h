#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace redoubt {

struct MountedFilesystem {
  std::string root;  // the part of the filesystem that is shown
  std::string point;
  std::string type;
  Strings options;  // the superblock's options
};
using MountTable = std::vector<MountedFilesystem>;

// From the text of /proc/PID/mountinfo.
MountTable parse_mount_table(std::string_view mountinfo);
Result<MountTable> read_mount_table();

// A mount point strictly beneath the directory, or nothing.
std::string mount_beneath(const MountTable& table, std::string_view directory);

}  // namespace redoubt
