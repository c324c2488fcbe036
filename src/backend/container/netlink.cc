#include "backend/container/netlink.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace redoubt::backend {

std::string netlink_attribute(int type, const std::string& payload) {
  std::string bytes =
      bytes_of(nlattr{.nla_len = static_cast<uint16_t>(sizeof(nlattr) + payload.size()),
                      .nla_type = static_cast<uint16_t>(type)}) +
      payload;
  bytes.resize((bytes.size() + 3) / 4 * 4);
  return bytes;
}

std::string netlink_message(int type, int flags, const std::string& body) {
  return bytes_of(nlmsghdr{.nlmsg_len = static_cast<uint32_t>(sizeof(nlmsghdr) + body.size()),
                           .nlmsg_type = static_cast<uint16_t>(type),
                           .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | flags)}) +
         body;
}

Result<> netlink_request(const Fd& socket, const std::string& messages, std::string_view failure) {
  TRY(check(send(socket.get(), messages.data(), messages.size(), 0), failure));
  // Netlink is synchronous, so the reply is queued: the first error, or else the acknowledgement.
  std::array<char, 4096> reply{};
  TRY(check(recv(socket.get(), reply.data(), reply.size(), MSG_DONTWAIT), failure));
  nlmsgerr outcome{};
  std::memcpy(&outcome, &reply[sizeof(nlmsghdr)], sizeof outcome);
  if (outcome.error != 0) return fail_with_errno(-outcome.error, failure);
  return {};
}

}  // namespace redoubt::backend
