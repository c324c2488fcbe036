#include "backend/microvm/guest/modules.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/directory.h"

namespace redoubt::backend {

Result<> load_modules(std::string_view purpose) {
  const Directory directory = TRY(Directory::open(concat("/modules/", purpose)));
  std::vector<DirectoryEntry> modules = TRY(directory.entries());
  std::ranges::sort(modules, {}, &DirectoryEntry::name);
  for (const DirectoryEntry& entry : modules) {
    const Fd file = TRY(directory.open_regular(entry.name));
    if (syscall(SYS_finit_module, file.get(), "", 0) < 0 && errno != EEXIST) {
      return or_fix<void>(fail_errno("cannot load the guest's kernel module ", entry.name),
                          "name another kernel with --kernel");
    }
  }
  return {};
}

Result<Fd> open_device(const std::string& path, int flags) {
  constexpr int kMostTries = 30'000;
  for (int tries = 1;; ++tries) {
    auto opened = open_file(path, flags);
    if (opened || tries == kMostTries) return opened;
    usleep(1000);
  }
}

}  // namespace redoubt::backend
