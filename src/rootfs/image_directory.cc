#include "rootfs/image_directory.h"

#include "store/pasted_images.h"

namespace redoubt::rootfs {

Result<> add_image_directory(Layout& layout, const store::StoredSandbox& sandbox) {
  const Directory& own = sandbox.directory();
  TRY(own.remove(store::kPastedImagesName));
  TRY(own.make_subdirectory(store::kPastedImagesName));
  layout.add({.kind = backend::Mount::Kind::kGranted,
              .target = store::kPastedImagesInside,
              .source = own.path_of(store::kPastedImagesName)});
  return {};
}

}  // namespace redoubt::rootfs
