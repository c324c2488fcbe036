#pragma once

#include <string>

namespace redoubt::snapshot {

struct LeftOut {
  std::string path;  // inside the sandbox; hostile text
  std::string reason;
  static void fields(auto& self, auto& visit) { visit(self.path, self.reason); }
};

}  // namespace redoubt::snapshot
