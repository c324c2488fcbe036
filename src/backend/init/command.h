#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "ipc/init_messages.h"

namespace redoubt::backend {

// The user's command: a job in the init's session, as it would be in a shell's.
class Command {
 public:
  // Hands over descriptors 0, 1 and 2, and closes them here.
  static Result<Command> start(const init_protocol::Start& request);

  pid_t pid() const { return pid_; }
  void signal(int number, bool to_group) const;
  void resume(bool in_foreground) const;
  // Once it has ended: why it could not be started, or 0.
  int exec_error() const;

 private:
  pid_t pid_ = -1;
  bool has_terminal_ = false;
  Fd exec_report_;
};

}  // namespace redoubt::backend
