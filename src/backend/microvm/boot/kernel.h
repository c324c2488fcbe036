#pragma once

#include "base/result.h"

namespace redoubt::backend {

struct Kernel {
  std::string path;
  std::string version;
  std::string modules;  // their directory; empty where there is none
};

// The one that --kernel names or, without a name, the best that the system has installed.
Result<Kernel> find_kernel(const std::string& named);

// What QEMU is to load: the kernel uncompressed, where it can be started so, and else as it is.
Result<std::string> read_bootable(const Kernel& kernel);

}  // namespace redoubt::backend
