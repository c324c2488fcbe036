#pragma once

#include "ipc/message.h"

// What the supervisor has to know to start a gateway or a publisher, and to bound what they ask.
namespace redoubt::gateway_protocol {

// The first arguments with which it runs this program as each.
constexpr const char* kGatewayRole = "--internal-gateway";
constexpr const char* kPublisherRole = "--internal-publisher";

constexpr size_t kMaxConnections = 1024;
constexpr size_t kMaxRequests = 1024;  // under way, on all connections together

// Of the file that follows the listeners among its descriptors, where the run has a cap on tokens.
constexpr size_t kTokenLedgerSize = 16;

// A publisher gets this on descriptor 3, with a pidfd of the sandbox's init and then a listener for
// each port. It sends the message back once it is confined.
struct Publish {
  static constexpr uint8_t kType = 1;
  std::vector<uint16_t> inner_ports;
  static void fields(auto& self, auto& visit) { visit(self.inner_ports); }
};

}  // namespace redoubt::gateway_protocol
