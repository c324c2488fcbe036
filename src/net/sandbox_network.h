#pragma once

#include <cstdint>
#include <string_view>

#include "net/address_pool.h"

// What the network looks like from inside a sandbox. Every name resolves to a synthetic address of
// its own, from an AddressPool.
namespace redoubt::net {

constexpr std::string_view kSandboxHostName = "redoubt";
constexpr uint32_t kSandboxHostAddress = 0x7f000101;  // 127.0.1.1

// The same for every address pool.
constexpr uint32_t kGatewayAddress = 0x7f400001;
constexpr std::string_view kGatewayAddressText = "127.64.0.1";
constexpr uint16_t kGatewayPort = 61001;  // above the kernel's ephemeral port range
constexpr uint16_t kDnsPort = 53;

constexpr std::string_view kBareAddressReason =
    "this is an address, and a sandbox reaches hosts only by name";

}  // namespace redoubt::net
