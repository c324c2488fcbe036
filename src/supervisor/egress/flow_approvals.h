#pragma once

#include "approvals/approvals.h"
#include "policy/flow.h"

namespace redoubt::supervisor {

// Puts to a person the flows that the gateway may not allow by itself. The gateway reads hostile
// bytes, so each is parsed and judged again here.
class FlowApprovals {
 public:
  struct Parts {
    const policy::Policy& policy;
    const gateway_protocol::PolicyVersion& version;
    approvals::Approvals& approvals;
    std::function<void(const gateway_protocol::Approval&)> reply;
    std::function<void(const policy::Flow&)> on_approved;  // before the reply
    std::function<void(const gateway_protocol::FlowJudged&)> record_denial;
  };
  explicit FlowApprovals(Parts parts) : parts_(std::move(parts)) {}
  FlowApprovals(const FlowApprovals&) = delete;
  FlowApprovals& operator=(const FlowApprovals&) = delete;
  ~FlowApprovals();

  // Fails on anything that a sound gateway would not send.
  Result<> ask(const gateway_protocol::AskApproval& message);
  void withdraw(uint64_t id);
  // Takes back the questions for which the changed policy no longer has the same approval reasons.
  void follow_policy();

 private:
  struct Waiting {
    policy::Flow flow;
    policy::Decision decision;
    approvals::Approvals::Ticket ticket = 0;
  };

  void settle(uint64_t id, const approvals::ApprovalResult& result);
  void reply(uint64_t id, gateway_protocol::Approval::Outcome outcome) const;

  Parts parts_;
  std::map<uint64_t, Waiting> waiting_;
};

}  // namespace redoubt::supervisor
