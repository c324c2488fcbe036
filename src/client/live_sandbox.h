#pragma once

#include "client/execution.h"
#include "control/update_messages.h"
#include "launch/run.h"

namespace redoubt::client {

constexpr uint64_t kDefaultIdleTimeoutMs = uint64_t{60} * 60 * 1000;

// A sandbox of `run` or `create`, as its clients see it. Its supervisor is another process, so
// this is only a name for it: it may be copied, shared among threads and found again by
// any process. Calls block. Where the sandbox is not running they fail with kNotRunning.
class LiveSandbox {
 public:
  // Makes a sandbox, or starts the kept one of that name. The request's command is not used. It is
  // stopped once nothing has been asked of it for `idle_timeout_ms`, unless that is 0.
  static Result<LiveSandbox> create(const store::Host& host, const store::State& state,
                                    const launch::RunRequest& request,
                                    uint64_t idle_timeout_ms = kDefaultIdleTimeoutMs);
  // By name or id, running or not. Fails with ENOENT where none is kept.
  static Result<LiveSandbox> find(const store::State& state, const std::string& name);

  const std::string& id() const { return record_.id; }
  const std::string& name() const { return record_.name; }
  const store::SandboxRecord& record() const { return record_; }
  bool is_running() const;

  // For files, see client/files.h.
  Result<Execution> start(const control::ExecRequest& request) const;

  // Returns once the change is in force.
  Result<control_protocol::Updated> update(const control_protocol::Update& request) const;

  // Ends its processes, and waits until it has been put away as at the end of a run: kept if it is
  // named or has changes, unless it was made to be discarded. No error where it is not running.
  Result<> stop() const;
  // The sandbox is stopped when this descriptor is closed, as it is when the caller dies.
  Result<Fd> tie() const;

  // A new sandbox with a copy of this one's workspace and home. Where this one was created and is
  // running, so is the copy, with the same grants. An empty name leaves it unnamed.
  Result<LiveSandbox> fork(const store::Host& host, const store::State& state,
                           const std::string& name) const;

  // A new connection to its supervisor.
  Result<ipc::Channel> connect() const;
  Result<Directory> directory() const { return Directory::open(path_); }

 private:
  explicit LiveSandbox(const store::StoredSandbox& stored)
      : record_(stored.record()), path_(stored.directory().path()) {}
  static Result<LiveSandbox> await_ready(const store::State& state, ipc::Channel supervisor);
  Result<LiveSandbox> start_fork(const store::State& state, const LiveSandbox& copy) const;

  store::SandboxRecord record_;
  std::string path_;
};

}  // namespace redoubt::client
