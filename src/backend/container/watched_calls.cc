#include "backend/container/watched_calls.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>

#include "backend/container/process_table.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

bool read_memory(pid_t thread, uint64_t address, void* into, size_t size) {
  const iovec local{.iov_base = into, .iov_len = size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
  const iovec remote{.iov_base = reinterpret_cast<void*>(address), .iov_len = size};
  return process_vm_readv(thread, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

}  // namespace

bool WatchedCall::is_exec() const {
  return number == SYS_execve || number == SYS_execveat;
}

bool WatchedCall::is_rename() const {
#ifdef SYS_rename
  if (number == SYS_rename) return true;
#endif
  return number == SYS_renameat || number == SYS_renameat2;
}

bool WatchedCall::sets_attribute() const {
  return number == SYS_setxattr || number == SYS_lsetxattr || number == SYS_fsetxattr;
}

std::string WatchedCall::text_at(uint64_t address, size_t limit) const {
  // Read in aligned pieces, so that none extends into a page that may be unmapped.
  std::array<char, 256> piece{};
  std::string text;
  while (text.size() < limit) {
    const size_t size = piece.size() - (address % piece.size());
    if (!read_memory(thread, address, piece.data(), size)) break;
    const Halves halves = cut({piece.data(), size}, '\0');
    text += halves.before;
    if (halves.found) break;
    address += size;
  }
  return text;
}

Strings WatchedCall::texts_at(uint64_t address, size_t limit) const {
  Strings texts;
  uint64_t pointer = 0;
  for (size_t used = 0; used < limit; address += sizeof pointer) {
    if (!read_memory(thread, address, &pointer, sizeof pointer) || pointer == 0) break;
    texts.push_back(text_at(pointer, limit - used));
    used += texts.back().size() + 1;
  }
  return texts;
}

std::string WatchedCall::path_at(uint64_t directory, uint64_t address) const {
  std::string path = text_at(address, PATH_MAX);
  if (path.starts_with('/')) return path;
  const int fd = static_cast<int>(directory);
  return join_path(process_link(thread, fd == AT_FDCWD ? "cwd" : concat("fd/", fd)), path);
}

CallListener::CallListener(Fd listener) : listener_(std::move(listener)) {}

std::optional<WatchedCall> CallListener::receive() const {
  // Poll first: SECCOMP_IOCTL_NOTIF_RECV would block if the caller had been interrupted meanwhile.
  seccomp_notif received{};
  pollfd ready{.fd = fd(), .events = POLLIN};
  if (poll(&ready, 1, 0) <= 0 || (ready.revents & POLLIN) == 0 ||
      ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &received) < 0) {
    return std::nullopt;
  }
  WatchedCall call{
      .id = received.id, .thread = static_cast<pid_t>(received.pid), .number = received.data.nr};
  std::ranges::copy(received.data.args, call.arguments.begin());
  return call;
}

bool CallListener::is_waiting(uint64_t id) const {
  return ioctl(fd(), SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

void CallListener::refuse(uint64_t id, int error) const {
  seccomp_notif_resp response{.id = id, .error = -error};
  ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void CallListener::let_continue(uint64_t id) const {
  seccomp_notif_resp response{.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace redoubt::backend
