#pragma once

#include "ipc/gateway_messages.h"
#include "supervisor/egress/connector.h"
#include "supervisor/egress/secret_renewer.h"

namespace redoubt::supervisor {

// Gives the gateway all that it can reach or learn: sockets and secrets, for the hosts that the
// policy lists, a person has approved or a read has paid for, at checked addresses. It trusts no
// verdict of the gateway's.
class AccessBroker {
 public:
  struct Parts {
    EventLoop& loop;
    const policy::Policy& policy;
    const policy::ProxyChoice& proxies;
    secrets::Vault& vault;
    std::function<void(const gateway_protocol::Access&)> reply;
    std::function<void(const gateway_protocol::SocketPassed&, const Fd& socket)> pass;
  };
  AccessBroker(Parts parts, std::unique_ptr<Background> background);

  // These fail on anything that a sound gateway would not send.
  Result<> grant(const gateway_protocol::AskAccess& question);
  Result<> connect(const gateway_protocol::AskSocket& question);

  void note_approved(const policy::Endpoint& destination);
  // Once a read has been charged to the budget.
  void note_read(const policy::Endpoint& destination);
  // After the policy has narrowed: drops the approvals, and the routes that it no longer allows.
  void follow_narrowing();

 private:
  struct Route {
    policy::Endpoint destination;
    Dial dial;
    std::optional<policy::Endpoint> written;  // the policy's own route for it
    int64_t until_ms = 0;
  };

  // Places that may be reached for a short while.
  class Permits {
   public:
    void add(const policy::Endpoint& destination);
    bool has(const policy::Endpoint& destination) const;

   private:
    std::map<policy::Endpoint, int64_t> until_ms_;
  };

  Result<> check_room();
  Result<> check_route(uint64_t id);
  bool may_reach(const policy::Endpoint& destination) const;
  std::optional<policy::Endpoint> written_route(const policy::Endpoint& destination) const;
  void plan(const gateway_protocol::AskAccess& question, const net::HostName& host);
  gateway_protocol::Access access_by(const DialPlan& plan, const policy::Endpoint& destination);
  void answer(uint64_t id, gateway_protocol::Access access);
  uint64_t route_for(const policy::Endpoint& destination, const Dial& dial);

  Parts parts_;
  std::unique_ptr<Background> background_;
  DialPlanner planner_;
  SecretRenewer renewer_;
  Connector connector_;
  Permits approved_;
  Permits read_;
  std::map<uint64_t, Route> routes_;
  uint64_t last_route_ = 0;
  uint64_t narrowings_ = 0;
  size_t unanswered_ = 0;
};

}  // namespace redoubt::supervisor
