#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace redoubt {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = other.release();
  }
  return *this;
}

void Fd::close() {
  if (fd_ < 0) return;
  const int saved = errno;
  ::close(release());
  errno = saved;
}

Result<FdPair> make_pipe() {
  std::array<int, 2> ends{};
  TRY(check(pipe2(ends.data(), O_CLOEXEC), "cannot create a pipe"));
  return FdPair{.first = Fd(ends[0]), .second = Fd(ends[1])};
}

Result<FdPair> make_socket_pair() {
  std::array<int, 2> ends{};
  TRY(check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
            "cannot create a socket pair"));
  return FdPair{.first = Fd(ends[0]), .second = Fd(ends[1])};
}

Result<Fd> duplicate(int fd, int lowest) {
  return own(fcntl(fd, F_DUPFD_CLOEXEC, lowest), "cannot duplicate a descriptor");
}

Result<> set_nonblocking(int fd) {
  return check(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), "cannot set O_NONBLOCK");
}

std::string proc_path(int fd) {
  return concat("/proc/self/fd/", fd);
}

bool wait_for(int fd, short events, int timeout_ms) {
  pollfd entry{.fd = fd, .events = events};
  return TEMP_FAILURE_RETRY(poll(&entry, 1, timeout_ms)) > 0;
}

Result<size_t> read_some(int fd, char* buffer, size_t size) {
  while (true) {
    const ssize_t count = read(fd, buffer, size);
    if (count >= 0) return static_cast<size_t>(count);
    if (errno == EAGAIN) {
      wait_for(fd, POLLIN, -1);
    } else if (errno != EINTR) {
      return fail_errno("cannot read");
    }
  }
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      wait_for(fd, POLLOUT, -1);
    } else if (errno != EINTR) {
      return fail_errno("cannot write");
    }
  }
  return {};
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (const size_t count = TRY(read_some(fd, buffer.data(), buffer.size()))) {
    if (count > limit - bytes.size()) {
      return fail_with_errno(EFBIG, concat("cannot read more than ", limit, " bytes"));
    }
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

Result<> copy_contents(int from, int to) {
  // copy_file_range uses reflinks where it can. If it fails, read and write copy the rest.
  while (copy_file_range(from, nullptr, to, nullptr, size_t{1} << 30, 0) > 0) {
  }
  std::array<char, 65536> buffer;
  while (const size_t count = TRY(read_some(from, buffer.data(), buffer.size()))) {
    TRY(write_all(to, {buffer.data(), count}));
  }
  return {};
}

}  // namespace redoubt
