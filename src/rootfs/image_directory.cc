#include "rootfs/image_directory.h"

namespace redoubt::rootfs {

Result<> add_image_directory(Layout& layout, const store::StoredSandbox& sandbox) {
  const Directory& own = sandbox.directory();
  TRY(own.remove(kPastedImagesName));
  TRY(own.make_subdirectory(kPastedImagesName));
  layout.add({.kind = backend::Mount::Kind::kGranted,
              .target = kPastedImagesInside,
              .source = own.path_of(kPastedImagesName)});
  return {};
}

}  // namespace redoubt::rootfs
