#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace redoubt {

// An owned file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept;
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void close();

 private:
  int fd_ = -1;
};

// Takes the descriptor that a system call returned, or reports why there is none.
template <typename... Parts>
Result<Fd> own(long fd, const Parts&... what) {
  if (fd < 0) return fail_errno(what...);
  return Fd(static_cast<int>(fd));
}

struct FdPair {
  Fd first;   // of a pipe, the end to read
  Fd second;  // of a pipe, the end to write
};
Result<FdPair> make_pipe();
Result<FdPair> make_socket_pair();
Result<Fd> duplicate(int fd, int lowest = 3);
Result<> set_nonblocking(int fd);

// Returns /proc/self/fd/N, for system calls that take only a path.
std::string proc_path(int fd);

// These retry when interrupted, and wait where the descriptor is non-blocking.
Result<size_t> read_some(int fd, char* buffer, size_t size);
Result<> write_all(int fd, std::string_view bytes);
// Fails with EFBIG past `limit` bytes.
Result<std::string> read_all(int fd, size_t limit);
// Copies what is left of one regular file to another.
Result<> copy_contents(int from, int to);

// True once the descriptor has one of the poll events. A negative timeout waits for ever.
bool wait_for(int fd, short events, int timeout_ms);

}  // namespace redoubt
