#include "net/address_pool.h"

#include "net/ip_address.h"

namespace redoubt::net {
namespace {

constexpr uint64_t kShortestPrefix = 8;
constexpr uint64_t kLongestPrefix = 24;
constexpr const char* kPoolFix = R"(write an IPv4 block such as "198.18.0.0/15")";

// The kernel, or programs, give these a meaning of their own.
constexpr std::pair<AddressPool, std::string_view> kUnusableBlocks[] = {
    {{0x00000000, 8}, "which names no host"},
    {{0x7f000000, 8}, "which is the sandbox's own loopback"},
    {{0xa9fe0000, 16}, "which is link-local"},
    {{0xe0000000, 3}, "which is multicast or reserved"}};

}  // namespace

Result<AddressPool> AddressPool::parse(std::string_view text) {
  const Halves halves = cut(text, '/');
  const auto address = IpAddress::parse(halves.before);
  const auto length = parse_unsigned(halves.after);
  if (!address || !length) return fail(concat("'", text, "' is not a CIDR block"), kPoolFix);
  if (has_text(text, ":")) return fail("names get only IPv4 addresses", kPoolFix);
  if (*length < kShortestPrefix || *length > kLongestPrefix) {
    return fail(
        concat("the prefix of ", text, " must be from /", kShortestPrefix, " to /", kLongestPrefix),
        kPoolFix);
  }
  AddressPool pool{.network = 0, .prefix_length = static_cast<uint8_t>(*length)};
  for (size_t at = 12; at < 16; ++at) pool.network = (pool.network << 8) | address->bytes()[at];
  if (!pool.contains(pool.network)) {
    pool.network &= pool.mask();
    return fail(concat(text, " is not the start of its block"), "write " + pool.str());
  }
  for (const auto& [block, what] : kUnusableBlocks) {
    if (pool != AddressPool() && (block.contains(pool.network) || pool.contains(block.network)))
      return fail(concat(text, " overlaps ", block.str(), ", ", what), kPoolFix);
  }
  return pool;
}

std::string AddressPool::str() const {
  return concat(IpAddress::from_v4(network).str(), "/", int{prefix_length});
}

}  // namespace redoubt::net
