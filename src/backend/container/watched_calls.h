#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.h"

namespace redoubt::backend {

// A system call that waits for the supervisor (a seccomp notification). Another thread may still
// change the memory that it points at, so nothing read from there may be used to allow something.
struct WatchedCall {
  uint64_t id = 0;
  pid_t thread = 0;
  long number = 0;
  std::array<uint64_t, 6> arguments{};

  bool is_exec() const;
  bool is_rename() const;
  bool sets_attribute() const;
  std::string text_at(uint64_t address, size_t limit) const;
  // A null-terminated array of strings, up to `limit` bytes in all.
  Strings texts_at(uint64_t address, size_t limit) const;
  // A path argument as an absolute path, given the argument that contains its directory.
  std::string path_at(uint64_t directory, uint64_t address) const;
};

// The supervisor's end of the seccomp filter. Once it is closed, watched calls fail.
class CallListener {
 public:
  explicit CallListener(Fd listener);

  int fd() const { return listener_.get(); }
  // Nothing where the caller has gone meanwhile.
  std::optional<WatchedCall> receive() const;
  bool is_waiting(uint64_t id) const;
  void refuse(uint64_t id, int error) const;
  void let_continue(uint64_t id) const;

 private:
  Fd listener_;
};

}  // namespace redoubt::backend
