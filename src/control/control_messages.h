#pragma once

#include <string>

#include "ipc/message.h"

// The control socket of a running sandbox, in its directory. A client holds the sandbox's lock
// while it is connected, and the sandbox stays frozen until it hangs up.
namespace redoubt::control_protocol {

constexpr const char* kSocketName = "control";
constexpr int kControlVersion = 1;

struct Freeze {
  static constexpr uint8_t kType = 1;
  int version = kControlVersion;

  static void fields(auto& self, auto& visit) { visit(self.version); }
};

// If all is frozen, the sandbox's root directory comes with it.
struct Frozen {
  static constexpr uint8_t kType = 2;

  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// It is sent back once the sandbox will see what has been written to the mount at this path.
struct Refresh {
  static constexpr uint8_t kType = 3;
  std::string target;

  static void fields(auto& self, auto& visit) { visit(self.target); }
};

}  // namespace redoubt::control_protocol
