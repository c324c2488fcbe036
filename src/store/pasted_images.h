#pragma once

namespace redoubt::store {

// The directory for the images that the user pastes: in a sandbox's own, and as it is seen inside.
constexpr const char* kPastedImagesName = "pasted-images";
constexpr const char* kPastedImagesInside = "/run/redoubt/images";

}  // namespace redoubt::store
