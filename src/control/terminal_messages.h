#pragma once

#include "control/control_messages.h"
#include "terminal/access.h"

namespace redoubt::control_protocol {

// What the terminal of a `redoubt exec` needs of the supervisor. Answered by TerminalUsed.
struct UseTerminal {
  static constexpr uint8_t kType = 48;
  enum class Purpose : uint8_t { kGetGrants, kBringImage, kRecord };
  int version = kControlVersion;
  Purpose purpose = Purpose::kGetGrants;
  std::string path;  // of the image; where it is empty, a descriptor comes with its bytes
  terminal::TerminalEvent event;
  static void fields(auto& self, auto& visit) {
    visit(self.version, self.purpose, self.path, self.event);
  }
};

struct TerminalUsed {
  static constexpr uint8_t kType = 49;
  terminal::TerminalGrants grants;
  std::string path;  // of the image, inside
  static void fields(auto& self, auto& visit) { visit(self.grants, self.path); }
};

}  // namespace redoubt::control_protocol
