#pragma once

#include <string>

#include "base/directory.h"
#include "rootfs/layout.h"

namespace redoubt::rootfs {

// The one account inside.
struct Account {
  backend::Identity identity;
  std::string name;
  std::string home;
  std::string shell;
  bool is_images = false;  // under --root, where the accounts are the sandbox's own to change
};

// The system's programs, and the directories that end with the run.
void add_system(Layout& layout);
// The same for an image, which has the rest.
void add_runtime_directories(Layout& layout);
// The host's part of /etc, from a cached copy. Gives the lock that keeps the copy from removal.
Result<Fd> add_host_settings(Layout& layout, const Directory& state);
// The parts of /etc that say who and where the sandbox is.
void add_generated_settings(Layout& layout, const Account& account);

}  // namespace redoubt::rootfs
