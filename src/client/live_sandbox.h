#pragma once

#include "client/execution.h"
#include "store/stored_sandbox.h"

namespace redoubt::client {

// A sandbox of `run` or `create`, as Sandboxes returns it. Its supervisor is another process, so
// this is only a name for it: it may be copied, shared among threads and found again by any
// process. Calls block. Where the sandbox is not running they fail with kNotRunning.
class LiveSandbox {
 public:
  const std::string& id() const { return record_.id; }
  const std::string& name() const { return record_.name; }
  const store::SandboxRecord& record() const { return record_; }

  // For files, see client/files.h.
  Result<Execution> start(const ExecRequest& request) const;

  // Returns once the change is in force.
  Result<Updated> update(const Update& request) const;

  // Ends its processes, and waits until it has been put away as at the end of a run: kept if it is
  // named or has changes, unless it was made to be discarded. No error where it is not running.
  Result<> stop() const;
  // The sandbox is stopped when this descriptor is closed, as it is when the caller dies.
  Result<Fd> tie() const;

  // For the rest of client/: a new connection to its supervisor, and its place in the state.
  Result<ipc::Channel> connect() const;
  Result<Directory> directory() const { return Directory::open(path_); }

 private:
  friend class Sandboxes;
  explicit LiveSandbox(const store::StoredSandbox& stored)
      : record_(stored.record()), path_(stored.directory().path()) {}

  store::SandboxRecord record_;
  std::string path_;
};

}  // namespace redoubt::client
