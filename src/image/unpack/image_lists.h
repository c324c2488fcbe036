#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// The lists of images at the top of an OCI layout and of what `docker save` writes.
namespace redoubt::image {

constexpr const char* kDockerList = "manifest.json";
constexpr const char* kOciIndex = "index.json";

// The image called `pick`, else the one called `name`, else the only one.
struct WantedImage {
  std::string name;
  std::string pick;
};

// Paths within the saved images.
struct DockerImage {
  std::string config;
  Strings layers;
  static void fields(auto& self, auto& visit) { visit(self.config, self.layers); }
};

Result<bool> is_docker_list(std::string_view document);
// One image, or one for each platform.
Result<std::vector<DockerImage>> choose_from_docker_list(std::string_view document,
                                                         const WantedImage& wanted);
// Gives an index of those alone.
Result<std::string> choose_from_oci_index(std::string_view document, const WantedImage& wanted);

}  // namespace redoubt::image
