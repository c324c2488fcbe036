#include "net/ip_address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <cstring>

#include "base/text.h"

namespace redoubt::net {
namespace {

constexpr size_t kV4Offset = 12;
constexpr std::string_view kPrivate = "private";

struct Range {
  std::string_view prefix;
  int bits;
  std::string_view kind;
};

// IANA's special-purpose registries, and cloud metadata services. The first match names the kind.
constexpr Range kNonPublic[] = {
    {"169.254.169.254", 32, "metadata"},
    {"100.100.100.200", 32, "metadata"},
    {"168.63.129.16", 32, "metadata"},
    {"fd00:ec2::", 32, "metadata"},
    {"0.0.0.0", 8, "unspecified"},
    {"10.0.0.0", 8, kPrivate},
    {"100.64.0.0", 10, kPrivate},
    {"127.0.0.0", 8, "loopback"},
    {"169.254.0.0", 16, "link-local"},
    {"172.16.0.0", 12, kPrivate},
    {"192.0.0.0", 24, "reserved"},
    {"192.0.2.0", 24, "reserved"},
    {"192.88.99.0", 24, "reserved"},
    {"192.168.0.0", 16, kPrivate},
    {"198.18.0.0", 15, "reserved"},
    {"198.51.100.0", 24, "reserved"},
    {"203.0.113.0", 24, "reserved"},
    {"224.0.0.0", 4, "multicast"},
    {"240.0.0.0", 4, "reserved"},
    {"::", 128, "unspecified"},
    {"::1", 128, "loopback"},
    {"fc00::", 7, kPrivate},
    {"fe80::", 10, "link-local"},
    {"ff00::", 8, "multicast"},
    {"2001::", 23, "reserved"},  // Teredo among them, which embeds an IPv4 address
    {"2001:db8::", 32, "reserved"},
    {"2002::", 16, "reserved"},  // 6to4, likewise
    {"3fff::", 20, "reserved"},
};

}  // namespace

IpAddress IpAddress::from_v4(uint32_t value) {
  IpAddress address;
  address.bytes_[10] = address.bytes_[11] = 0xff;
  const uint32_t network_order = htonl(value);
  std::memcpy(&address.bytes_[kV4Offset], &network_order, sizeof network_order);
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (contains(text, '\0')) return std::nullopt;
  const std::string terminated(text);
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1) {
    return from_v4(ntohl(v4.s_addr));
  }
  IpAddress address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes_.data()) != 1) return std::nullopt;
  return address;
}

std::optional<IpAddress> IpAddress::from_socket(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  if (address->sa_family == AF_INET) {
    return from_v4(ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr));
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  IpAddress found;
  std::memcpy(found.bytes_.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
              found.bytes_.size());
  return found;
}

bool IpAddress::is_v4() const {
  return std::memcmp(bytes_.data(), from_v4(0).bytes_.data(), kV4Offset) == 0;
}

std::string IpAddress::str() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes_[is_v4() ? kV4Offset : 0], text.data(),
            text.size());
  return text.data();
}

bool IpAddress::is_in(std::string_view prefix, int bits) const {
  const IpAddress network = parse(prefix).value_or(IpAddress());
  if (network.is_v4()) bits += 96;
  for (int bit = 0; bit < bits; ++bit) {
    if (((bytes_[bit / 8] ^ network.bytes_[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::optional<IpAddress> IpAddress::translated() const {
  if (!is_in("64:ff9b::", 96)) return std::nullopt;
  uint32_t network_order = 0;
  std::memcpy(&network_order, &bytes_[kV4Offset], sizeof network_order);
  return from_v4(ntohl(network_order));
}

std::string_view IpAddress::non_public_kind() const {
  if (const auto embedded = translated()) return embedded->non_public_kind();
  for (const Range& range : kNonPublic) {
    if (is_in(range.prefix, range.bits)) return range.kind;
  }
  if (is_v4()) return {};
  // ISATAP puts an IPv4 address at the end of any prefix.
  const bool isatap =
      (bytes_[8] & ~0x02) == 0 && bytes_[9] == 0 && bytes_[10] == 0x5e && bytes_[11] == 0xfe;
  return is_in("2000::", 3) && !isatap ? "" : "reserved";
}

bool IpAddress::is_private() const {
  return non_public_kind() == kPrivate;
}

}  // namespace redoubt::net
