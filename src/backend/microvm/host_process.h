#pragma once

#include "backend/container/container.h"

namespace redoubt::backend {

// One of the two programs that a microVM has on the host, QEMU and the relay, alone in a container.
// Its standard input is a socket, and the last of its output is kept, to tell why it ended.
class HostProcess {
 public:
  Result<> launch(LaunchPlan plan);
  // Gives the other end of that socket.
  Result<Fd> confine(std::vector<Mount> mounts);
  Result<> start(Strings command, EventLoop& loop, std::function<bool()> may_exec,
                 std::function<void()> on_ended);

  Container& container() const { return *container_; }
  bool has_ended() const { return has_ended_; }
  // The line of its output that best explains why it ended, or an empty string.
  std::string last_words();

 private:
  bool read_output();

  std::unique_ptr<Container> container_;
  Fd output_;
  std::string tail_;
  bool has_ended_ = false;
};

}  // namespace redoubt::backend
