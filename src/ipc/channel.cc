#include "ipc/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace redoubt::ipc {
namespace {

constexpr size_t kMaxDescriptors = 128;

struct ControlBuffer {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))> bytes{};
};

}  // namespace

Result<> Channel::send_bytes(std::string_view bytes, const std::vector<int>& descriptors) {
  if (descriptors.size() > kMaxDescriptors) return fail("too many descriptors for one message");
  ControlBuffer control;
  msghdr message{};
  if (!descriptors.empty()) {
    const size_t size = descriptors.size() * sizeof(int);
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(size);
    auto* header = reinterpret_cast<cmsghdr*>(control.bytes.data());
    header->cmsg_len = CMSG_LEN(size);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), size);
  }
  while (!bytes.empty()) {
    iovec part{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd(), &message, MSG_NOSIGNAL));
    TRY(check(sent, "cannot send a message"));
    bytes.remove_prefix(sent);
    message = {};
  }
  return {};
}

Result<> Channel::read_more() {
  std::array<char, 16384> buffer;
  ControlBuffer control;
  iovec part{.iov_base = buffer.data(), .iov_len = buffer.size()};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd(), &message, MSG_CMSG_CLOEXEC));
  if (count == 0 || (count < 0 && errno == ECONNRESET)) {
    return fail_with_errno(EPIPE, "the other process has ended");
  }
  TRY(check(count, "cannot receive a message"));
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_RIGHTS) {
    for (size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(header) + at, sizeof received);
      descriptors_.emplace_back(received);
    }
  }
  if ((message.msg_flags & MSG_CTRUNC) != 0 || descriptors_.size() > kMaxDescriptors) {
    return fail_with_errno(EMFILE, "cannot receive descriptors");
  }
  frames_.add({buffer.data(), static_cast<size_t>(count)});
  return {};
}

Result<Frame> Channel::receive_frame() {
  while (true) {
    if (auto frame = TRY(frames_.next())) return std::move(*frame);
    TRY(read_more());
  }
}

Result<std::vector<Frame>> Channel::receive_ready() {
  TRY(read_more());
  return buffered_frames();
}

Result<std::vector<Frame>> Channel::buffered_frames() {
  std::vector<Frame> frames;
  while (auto frame = TRY(frames_.next())) frames.push_back(std::move(*frame));
  return frames;
}

}  // namespace redoubt::ipc
