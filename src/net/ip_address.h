#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redoubt::net {

// An IPv4 or IPv6 address. An IPv4-mapped address is the IPv4 address.
class IpAddress {
 public:
  using Bytes = std::array<uint8_t, 16>;

  static std::optional<IpAddress> parse(std::string_view text);
  static std::optional<IpAddress> from_socket(const sockaddr* address);
  static IpAddress from_v4(uint32_t value);

  bool is_v4() const;
  // In the IPv4-mapped form where it is an IPv4 address.
  const Bytes& bytes() const { return bytes_; }
  std::string str() const;
  bool operator==(const IpAddress&) const = default;

  // The IPv4 address that a NAT64 address leads to.
  std::optional<IpAddress> translated() const;
  // What kind of address it is ("loopback", "private" and so on), or nothing if it is public.
  std::string_view non_public_kind() const;
  // In a range for private networks (RFC 1918, RFC 6598, RFC 4193), and not a metadata service's.
  bool is_private() const;

 private:
  bool is_in(std::string_view prefix, int bits) const;

  Bytes bytes_{};
};

}  // namespace redoubt::net
