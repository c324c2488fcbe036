#pragma once

#include <string_view>

#include "base/fd.h"
#include "net/address_pool.h"

namespace redoubt::backend {

constexpr std::string_view kNetfilterFix =
    "load the kernel's NAT support: sudo modprobe -a nf_tables nft_chain_nat nft_nat";

// Adds a DNAT rule that sends TCP for every address of the pool, on every port, to the gateway's
// listener. It is not a security boundary: without the rule those connections just fail.
Result<> redirect_to_gateway(const Fd& netfilter, const net::AddressPool& pool);

}  // namespace redoubt::backend
