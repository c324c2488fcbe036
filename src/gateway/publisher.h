#pragma once

#include "ipc/message.h"

namespace redoubt::gateway {

// The first argument with which the supervisor runs this program as its publisher.
constexpr const char* kPublisherRole = "--internal-publisher";

// It comes on descriptor 3, with a pidfd of the sandbox's init and then a listener for each port.
// The publisher sends it back once it is confined.
struct Publish {
  static constexpr uint8_t kType = 1;
  std::vector<uint16_t> inner_ports;
  static void fields(auto& self, auto& visit) { visit(self.inner_ports); }
};

// The whole life of a publisher process.
int run_publisher();

}  // namespace redoubt::gateway
