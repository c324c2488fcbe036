#pragma once

#include "frontends/mcp/worker/gate_proxy.h"
#include "frontends/mcp/worker/tool_screen.h"
#include "frontends/mcp/wrap/server_grants.h"

namespace redoubt::mcp {

// Decides what is forwarded between a client and a server that is not trusted. What it sends on is
// written afresh from the very value that was judged.
class Mediator {
 public:
  using Sender = std::function<void(std::string_view message)>;
  struct Parts {
    GateProxy& gate;
    ToolScreen& screen;
    const ServerGrants& grants;
    Sender to_client;
    Sender to_server;
  };
  explicit Mediator(Parts parts) : parts_(std::move(parts)) {}

  void from_client(Message message);
  void from_server(Message message);
  // A line of the server's was no sound message.
  void refuse_line(const Remains& remains, const std::string& reason);
  void refuse_clients_line(const Remains& remains, const std::string& reason);

  // The user has approved the changes to these tools.
  void release_tools(const Strings& tools);

  // Of the client's requests that have no answer yet.
  Strings open_ids(size_t most) const;
  // Whether the client waits for something that has an end.
  bool owes_answers() const;
  // Answers all that with an error.
  void fail_requests(const std::string& reason);

 private:
  // One of the client's that the server has been given.
  struct Request {
    std::string method;
    bool is_stateless = false;
    bool is_first_page = false;
    bool wants_tool_changes = false;
  };

  void judge_call(Message call);
  void forward_request(const Message& request);
  void take_request(const Message& request);
  void take_response(Message response);
  void take_notification(const Message& notification);
  // Passes a message on if all the requests in it may be made, and else calls `on_refused`.
  void pass_if_granted(const std::string& key, std::vector<JsonValue> requests,
                       const std::function<void()>& pass,
                       const std::function<void(const std::string& reason)>& on_refused);
  Result<> screen(const Request& request, JsonValue& result);
  void fail_request(const std::string& id, const std::string& reason) const;
  void refuse(const std::string& sender, const std::string& reason);

  Parts parts_;
  // By their ids.
  std::map<std::string, Request> clients_requests_;
  std::set<std::string> servers_requests_;
  bool has_shaken_hands_ = false;
  uint64_t notifications_ = 0;
};

}  // namespace redoubt::mcp
