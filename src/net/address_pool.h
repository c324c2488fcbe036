#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace redoubt::net {

// The IPv4 block from which names get their synthetic addresses. TCP to any address in it is
// redirected to the gateway.
struct AddressPool {
  uint32_t network = 0x7f400000;  // 127.64.0.0
  uint8_t prefix_length = 10;

  // From CIDR notation.
  static Result<AddressPool> parse(std::string_view text);

  uint32_t mask() const { return ~uint32_t{0} << (32 - prefix_length); }
  bool contains(uint32_t address) const { return (address & mask()) == network; }
  // Names do not get the block's first two addresses, or its last.
  uint32_t first_address() const { return network + 2; }
  size_t capacity() const { return ~mask() - 2; }
  std::string str() const;

  bool operator==(const AddressPool&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.network, self.prefix_length); }
};

}  // namespace redoubt::net
