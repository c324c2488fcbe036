#pragma once

#include <functional>

#include "backend/exec_record.h"
#include "backend/launch_plan.h"
#include "backend/missing_paths.h"
#include "base/directory.h"
#include "base/event_loop.h"
#include "base/json.h"
#include "confine/owner_access.h"
#include "ipc/init_messages.h"

namespace redoubt::backend {

// Threads count too, and a browser or a JVM build has hundreds.
constexpr uint64_t kDefaultMaxProcesses = 4096;

// The mechanism that enforces each limit. Empty where there is no such limit.
struct LimitMechanisms {
  std::string memory;  // a cgroup's mechanism, or "watchdog"
  std::string pids;    // a cgroup's mechanism, or "rlimit"
  std::string cpus;    // a cgroup's mechanism, or "affinity"
};

// The supervisor's ends of the command's standard streams. Those that the plan does not call for
// are closed.
struct StreamEnds {
  Fd terminal;
  Fd input;
  Fd output;
  Fd errors;

  // In the order above.
  std::vector<Fd*> called_for(const StreamPlan& plan) {
    std::vector<Fd*> ends;
    if (plan.has_terminal()) ends.push_back(&terminal);
    if (!plan.input_is_terminal) ends.push_back(&input);
    if (!plan.output_is_terminal) ends.push_back(&output);
    if (!plan.errors_is_terminal && !plan.errors_join_output) ends.push_back(&errors);
    return ends;
  }
};

// Sockets created in the sandbox's network namespace, which has only loopback. A socket stays in
// that namespace when it is passed out, so these are its only link to the outside.
struct NetworkSockets {
  Fd netfilter;
  Fd dns;
  std::vector<Fd> listeners;  // the gateway's, those for routed ports of localhost, and DNS's
  std::vector<Fd> watchers;   // see container/stray_packets.h

  // For passing them from one process to another.
  std::vector<int> descriptors() const;
  static NetworkSockets from(std::vector<Fd> descriptors);
};

// What a running sandbox tells its supervisor.
struct SandboxEvents {
  // False where the program must not run.
  std::function<bool(const ExecRecord&)> on_exec;
  std::function<void(int signal)> on_stopped;
  // An error where the init failed or was killed. Either way nothing is running any more.
  std::function<void(Result<init_protocol::Exited>)> on_ended;
  // Optional. Told of each path as it joins Backend::missing_paths.
  std::function<void(const std::string&)> on_missing;
};

class JobHost;

// One isolated sandbox, as its supervisor sees it. It dies with this object, or with the thread
// that launched it.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // The value of --backend.
  virtual std::string_view name() const = 0;
  virtual JsonObject protections() const = 0;
  // The host kernel's Landlock ABI version; 0 where it has none.
  virtual int landlock_version() const = 0;

  // Completes the set-up, and fails where any step of it did. No command has run yet.
  virtual Result<> confine(std::vector<Mount> mounts) = 0;
  virtual Result<> start(const init_protocol::Start& command, EventLoop& loop,
                         SandboxEvents events) = 0;
  // False while it is still starting, which the event loop drives. Requests are queued until then.
  virtual bool is_ready() const { return true; }
  // To be called on SIGCHLD. It reaps all of this thread's children.
  virtual void collect_children() = 0;
  virtual StreamEnds take_streams() = 0;
  // For the commands that clients start.
  virtual JobHost* jobs() = 0;

  // Where the sandbox's DNS queries and connections wait; they arrive once the network is open.
  virtual const NetworkSockets& network() const = 0;
  virtual std::vector<Fd> take_stray_watchers() = 0;
  // The init's pidfd, with which a helper can setns into that network namespace.
  virtual const Fd& init_handle() const = 0;
  // Lets such a helper reach one more port of the sandbox's loopback than the plan had.
  virtual void expose_port(uint16_t /*port*/) {}
  virtual Result<> open_network() const = 0;
  // Leaves the sandbox with no network, once the gateway has its own copies or has gone.
  virtual void close_network() = 0;

  virtual void signal(int number, bool to_group) = 0;
  virtual void resume(bool in_foreground) = 0;
  virtual void kill() = 0;
  // For a sandbox whose command has ended and that will not run again: leaves the teardown to the
  // kernel without waiting for it, where that is safe. If it returns true, the sandbox's files may
  // be removed while this object lives.
  virtual bool abandon() = 0;

  // False if some process could not be stopped.
  virtual bool freeze() = 0;
  virtual void thaw() = 0;
  // The filesystem as the sandbox sees it.
  virtual const Directory& root() const = 0;
  // While it is frozen: waits until its programs will see what has been written through root().
  virtual void await_fresh_view() const = 0;

  // Empty unless the plan traces look-ups.
  virtual const MissingPaths& missing_paths() const = 0;

  virtual const LimitMechanisms& limit_mechanisms() const = 0;
  // To the files of this sandbox, on the host.
  const confine::OwnerAccess& owner_access() const { return owner_access_; }
  // For the watchdog.
  virtual uint64_t memory_in_use(uint64_t limit) const = 0;
  virtual uint64_t disk_in_deleted_files() const = 0;
  virtual bool has_killed_for_memory() const = 0;

 protected:
  void set_owner_access(confine::OwnerAccess access) { owner_access_ = std::move(access); }

 private:
  confine::OwnerAccess owner_access_;
};

}  // namespace redoubt::backend
