#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>

#include "backend/container/watched_calls.h"
#include "backend/exec_record.h"
#include "confine/owner_access.h"

namespace redoubt::backend {

// Stops a sandbox's threads briefly with ptrace: across an exec, to read what really started, and
// all at once, to freeze it. Their parents notice neither, and debuggers work in between.
class Tracer {
 public:
  // False where the program must not run.
  using Recorder = std::function<bool(const ExecRecord&)>;

  Tracer(pid_t init, const confine::OwnerAccess& access, Recorder recorder)
      : init_(init), access_(access), recorder_(std::move(recorder)) {}

  // After this the call may be continued.
  void follow_exec(const WatchedCall& call);
  // Takes every status that waitpid has for this thread's children and tracees.
  void collect();

  // False if some thread could not be seized, such as one that a debugger is tracing.
  bool freeze();
  void thaw();

 private:
  struct Tracee {
    bool stopped = false;
    int signal = 0;  // the signal that was about to be delivered to it
  };

  bool seize(pid_t thread);
  ExecRecord describe(pid_t process) const;
  void record_or_kill(pid_t thread, const ExecRecord& exec);
  void handle(pid_t thread, int status);
  // True if the process has to stay stopped until the explanation has been written.
  bool explain_32_bit_kill(pid_t process);
  void release(pid_t thread);

  pid_t init_;
  const confine::OwnerAccess& access_;
  Recorder recorder_;
  std::map<pid_t, Tracee> tracees_;
  std::map<pid_t, pid_t> explainers_;  // children of ours, with the process that waits for each
  bool frozen_ = false;
};

}  // namespace redoubt::backend
