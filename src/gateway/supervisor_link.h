#pragma once

#include <deque>
#include <map>
#include <string>

#include "gateway/io/connection.h"
#include "ipc/gateway_messages.h"

namespace redoubt::gateway {

// The gateway's end of its channel. When the supervisor closes it, the process exits.
class SupervisorLink {
 public:
  struct Handlers {
    // Has to close what is no longer allowed before it returns, and gives how many flows that was.
    std::function<Result<uint64_t>(const gateway_protocol::ReplacePolicy&)> replace_policy;
    std::function<void(uint64_t bytes)> spool_read;
    std::function<void()> before_exit;
  };
  SupervisorLink(Scheduler& scheduler, Fd socket);
  void set_handlers(Handlers handlers) { handlers_ = std::move(handlers); }

  // While it waits for a person, `has_gone` is asked now and then about the client.
  using Probe = std::function<bool()>;
  Task<gateway_protocol::Approval> ask_approval(gateway_protocol::AskApproval question,
                                                const Probe& has_gone);
  Task<gateway_protocol::ReadAnswer> ask_read(gateway_protocol::AskRead question);
  Task<gateway_protocol::Access> ask_access(gateway_protocol::AskAccess question);
  // The gateway's only way to a server.
  Task<Connected> connect(uint64_t route);

  void tell(const gateway_protocol::Spooled& event) { enqueue(ipc::encode(event)); }
  [[noreturn]] void exit_with(const Error& error);

 private:
  struct Waiter {
    Event answered;
    ipc::Frame reply;
    Fd socket;
  };

  template <typename Reply, typename Question>
  Task<Reply> ask(Question question, const Probe* has_gone = nullptr, Fd* socket = nullptr);
  void enqueue(const std::string& frame);
  Task<> send_all();
  Task<> receive_all();
  long receive(std::string& buffer);
  Result<> deliver(ipc::FrameBuffer& frames);

  Scheduler& scheduler_;
  Waitable socket_;
  Handlers handlers_;
  Event has_outgoing_;
  std::string outgoing_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Waiter*> waiters_;
  std::deque<Fd> passed_;  // in the order of their messages; closed where there was no room
};

}  // namespace redoubt::gateway
