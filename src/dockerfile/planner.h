#pragma once

#include "dockerfile/expansion.h"
#include "dockerfile/plan.h"

namespace redoubt::dockerfile {

constexpr size_t kMaxDockerfileSize = kMiB;
constexpr size_t kMaxStages = 256;

struct PlanRequest {
  std::string file;     // for messages
  std::string content;  // its bytes
  Variables arguments;
  std::string target;  // empty: the last stage
  image::Platform platform;
  std::map<std::string, image::ImageConfig> images;  // by the names that the file gives them
  static void fields(auto& self, auto& visit) {
    visit(self.file, self.content, self.arguments, self.target, self.platform, self.images);
  }
};

// Pure. An error begins with the file and line. Those that do not depend on an image come before
// any image is asked for.
Result<Plan> plan_build(const PlanRequest& request);

}  // namespace redoubt::dockerfile
