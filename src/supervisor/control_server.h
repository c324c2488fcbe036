#pragma once

#include <map>

#include "ipc/channel.h"
#include "supervisor/freezer.h"
#include "supervisor/job_manager.h"
#include "supervisor/terminal/terminal_gate.h"
#include "supervisor/tool_gate.h"
#include "supervisor/updater.h"

namespace redoubt::supervisor {

// Serves the other redoubt commands that need something of a running sandbox.
class ControlServer {
 public:
  struct Parts {
    EventLoop& loop;
    backend::Backend& backend;
    Freezer& freezer;
    ToolGate& tools;
    TerminalGate& terminals;
    JobManager& jobs;
    Updater& updater;
    approvals::Approvals* approvals;  // null unless questions go to terminals
    const DetachedOptions* detached;  // null unless the sandbox is long-lived
    std::function<void(const Error& cause)> stop;
  };
  ControlServer(Fd listener, Parts parts);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  ~ControlServer();

 private:
  struct Client {
    ipc::Channel channel;
    uint8_t opening = 0;  // the type of the message that began the conversation
    uint64_t job = 0;
  };

  void watch_listener();
  void accept_client();
  Result<> serve(Client& client);
  Result<> open(Client& client, const ipc::Frame& frame);
  Result<> go_on(Client& client, const ipc::Frame& frame) const;
  Result<> start_fork(Client& client, const std::string& name) const;
  Result<> attend(Client& client) const;
  void tell_attendants();
  void drop(int fd);

  Fd listener_;
  Parts parts_;
  std::map<int, Client> clients_;
};

}  // namespace redoubt::supervisor
