#include "tools/selftest/host/probe_image.h"

#include <fcntl.h>
#include <link.h>

#include "base/path.h"

namespace redoubt::selftest {
namespace {

Strings loaded_libraries() {
  Strings paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        if (library->dlpi_name[0] == '/')
          static_cast<Strings*>(found)->push_back(absolute_path("/", library->dlpi_name));
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace

Result<> write_probe_image(const Directory& root) {
  TRY(root.make_subdirectory("usr/bin", 0755));
  Strings paths = loaded_libraries();
  if (is_regular_file("/etc/ld.so.cache")) paths.emplace_back("/etc/ld.so.cache");
  for (const std::string& path : paths) {
    const Directory parent = TRY(root.make_subdirectory(parent_path(path.substr(1)), 0755));
    const Fd copy = TRY(parent.open_file(base_name(path), O_WRONLY | O_CREAT, 0755));
    TRY(copy_contents(TRY(open_file(path, O_RDONLY)).get(), copy.get()));
  }
  return {};
}

}  // namespace redoubt::selftest
