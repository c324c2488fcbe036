#pragma once

#include <optional>

#include "base/process.h"
#include "image/reference.h"

namespace redoubt::image {

struct Login {
  std::string basic;           // USER:PASSWORD in base64
  std::string identity_token;  // for OAuth, in place of that
};

// Where `docker login`, `podman login` and `skopeo login` keep what they were told.
struct LoginSources {
  Strings files;            // the first that knows the registry counts
  Environment environment;  // for credential helpers, which are looked for on its PATH
};

Result<std::optional<Login>> find_login(const LoginSources& sources, const ImageReference& image);

}  // namespace redoubt::image
