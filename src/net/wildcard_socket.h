#pragma once

#include <netinet/in.h>

#include <array>
#include <optional>

#include "base/fd.h"

// Sockets that serve one port on every address of a sandbox's network.
namespace redoubt::net {

// For IPv4 and, if asked, IPv6 too. It is listening if it is a stream.
Result<Fd> bind_to_all_addresses(int type, uint16_t port, bool with_ipv6);

// A datagram's source and destination addresses. A client accepts a reply only from the address
// that it sent to.
class DatagramSender {
 public:
  // Reads one datagram into `buffer` and gives it, or nothing where none is waiting.
  std::optional<std::string_view> receive(int socket, std::string& buffer);
  // As on any network, a reply that cannot be sent now is lost.
  void reply(int socket, std::string_view bytes) const;

 private:
  sockaddr_in6 address_{};
  socklen_t address_size_ = 0;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> packet_info_{};
  size_t packet_info_size_ = 0;
};

}  // namespace redoubt::net
