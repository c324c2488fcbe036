#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace redoubt::image {

constexpr std::string_view kDefaultRegistry = "docker.io";
constexpr std::string_view kDigestPrefix = "sha256:";

// "sha256:" and 64 lower-case hexadecimal digits.
bool is_digest(std::string_view text);

// An image's name, [REGISTRY/]REPOSITORY[:TAG][@DIGEST], with the defaults of other container
// tools.
struct ImageReference {
  std::string registry;
  std::string repository;
  std::string tag;     // empty only where there is a digest
  std::string digest;  // of the manifest

  static Result<ImageReference> parse(std::string_view text);
  // The one spelling under which it is stored, as in "debian:latest".
  std::string str() const;
  bool operator==(const ImageReference&) const = default;
};

}  // namespace redoubt::image
