#include "net/wildcard_socket.h"

#include <sys/socket.h>

namespace redoubt::net {
namespace {

Result<> set_socket_option(const Fd& socket, int level, int option, int value) {
  return check(setsockopt(socket.get(), level, option, &value, sizeof value),
               "cannot set up a socket");
}

}  // namespace

Result<Fd> bind_to_all_addresses(int type, uint16_t port, bool with_ipv6) {
  Fd bound = TRY(
      own(socket(with_ipv6 ? AF_INET6 : AF_INET, type | SOCK_CLOEXEC, 0), "cannot open a socket"));
  if (with_ipv6) TRY(set_socket_option(bound, IPPROTO_IPV6, IPV6_V6ONLY, 0));
  // IP_FREEBIND: a reply may come from an address that is local by a route alone.
  TRY(set_socket_option(bound, IPPROTO_IP, IP_FREEBIND, 1));
  if (type == SOCK_DGRAM) {
    TRY(with_ipv6 ? set_socket_option(bound, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                  : set_socket_option(bound, IPPROTO_IP, IP_PKTINFO, 1));
  }
  const sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  TRY(check(with_ipv6 ? bind(bound.get(), reinterpret_cast<const sockaddr*>(&v6), sizeof v6)
                      : bind(bound.get(), reinterpret_cast<const sockaddr*>(&v4), sizeof v4),
            "cannot bind port ", port));
  if (type == SOCK_STREAM)
    TRY(check(listen(bound.get(), SOMAXCONN), "cannot listen on port ", port));
  return bound;
}

std::optional<std::string_view> DatagramSender::receive(int socket, std::string& buffer) {
  iovec part{.iov_base = buffer.data(), .iov_len = buffer.size()};
  msghdr message{.msg_name = &address_,
                 .msg_namelen = sizeof address_,
                 .msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = packet_info_.data(),
                 .msg_controllen = packet_info_.size()};
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT);
  if (size < 0) return std::nullopt;
  address_size_ = message.msg_namelen;
  packet_info_size_ = message.msg_controllen;
  return std::string_view(buffer).substr(0, size);
}

// The IP_PKTINFO that named the datagram's destination now sets the reply's source address.
void DatagramSender::reply(int socket, std::string_view bytes) const {
  DatagramSender copy = *this;
  iovec part{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
  const msghdr message{.msg_name = &copy.address_,
                       .msg_namelen = address_size_,
                       .msg_iov = &part,
                       .msg_iovlen = 1,
                       .msg_control = copy.packet_info_.data(),
                       .msg_controllen = packet_info_size_};
  sendmsg(socket, &message, MSG_DONTWAIT);
}

}  // namespace redoubt::net
