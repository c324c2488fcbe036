#pragma once

#include "image/store.h"

// How a stored image came here, which decides whose Dockerfile may read it. The same image may have
// come in several ways.
namespace redoubt::image {

struct ImageOrigin {
  enum class Kind : uint8_t { kAnonymousPull, kImport, kPullWithLogin, kProject };

  Kind kind = Kind::kAnonymousPull;
  // A pull's REGISTRY/REPOSITORY. kProject: that of the build or the snapshot, if it had one.
  std::string place;
};

Result<> add_origin(const Image& image, const ImageOrigin& origin);
// None for an earlier release's image, or for a step of a build.
std::vector<ImageOrigin> origins_of(const Image& image);

}  // namespace redoubt::image
