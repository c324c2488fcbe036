#include "supervisor/egress/flow_approvals.h"

#include <algorithm>

#include "ipc/gateway_roles.h"
#include "supervisor/egress/request_question.h"

namespace redoubt::supervisor {

using gateway_protocol::Approval;

FlowApprovals::~FlowApprovals() {
  // Newest first: withdrawing a question would otherwise put the next waiter to the user.
  while (!waiting_.empty()) withdraw(std::prev(waiting_.end())->first);
}

void FlowApprovals::reply(uint64_t id, Approval::Outcome outcome) const {
  parts_.reply({.id = id, .outcome = outcome, .version = parts_.version});
}

Result<> FlowApprovals::ask(const gateway_protocol::AskApproval& message) {
  const gateway_protocol::FlowDescription& described = message.flow;
  const uint64_t id = message.id;
  policy::Flow flow = TRY(policy::Flow::from(described, parts_.policy, parts_.version.changes));
  policy::Decision decision = policy::decide(parts_.policy, flow);
  if (message.policy_changes != parts_.version.changes) {
    reply(id, Approval::Outcome::kOutdated);
    return {};
  }
  if (decision.action != policy::Action::kAsk || flow.needs_examining(decision))
    return fail("it has asked for an approval that the policy does not call for");
  approvals::Question question = flow.request
                                     ? request_question(*flow.request, described.over_tls, decision,
                                                        flow.request->secrets, described.preview)
                                     : tunnel_question(flow.destination(), decision);
  if (flow.request && !described.preview.is_taken && parts_.approvals.would_wait(question)) {
    reply(id, Approval::Outcome::kNeedsPreview);
    return {};
  }
  if (waiting_.size() >= gateway_protocol::kMaxConnections + gateway_protocol::kMaxRequests ||
      !waiting_.emplace(id, Waiting{std::move(flow), std::move(decision)}).second)
    return fail("too many requests are waiting, or two have the same id");
  const auto on_answer = [this, id](const approvals::ApprovalResult& result) {
    settle(id, result);
  };
  if (const approvals::Approvals::Ticket ticket =
          parts_.approvals.ask(std::move(question), on_answer))
    waiting_.at(id).ticket = ticket;
  return {};
}

void FlowApprovals::withdraw(uint64_t id) {
  const auto found = waiting_.find(id);
  if (found == waiting_.end()) return;
  parts_.approvals.withdraw(found->second.ticket);
  settle(id, {.reason = "its client left before there was an answer"});
}

void FlowApprovals::settle(uint64_t id, const approvals::ApprovalResult& result) {
  Waiting settled = std::move(waiting_.extract(id).mapped());
  Approval answer{.id = id,
                  .outcome = Approval::Outcome::kApproved,
                  .reason = result.reason,
                  .question = result.approval,
                  .has_waited = settled.ticket != 0,
                  .version = parts_.version};
  if (result.is_approved) {
    parts_.on_approved(settled.flow);
  } else {
    if (!result.reason.empty()) settled.decision.reason += "; " + result.reason;
    parts_.record_denial(
        policy::verdict_record(settled.flow, settled.decision, 0, result.approval));
    answer.outcome = Approval::Outcome::kDenied;
    answer.reason = policy::refusal_text(settled.decision);
  }
  parts_.reply(answer);
}

void FlowApprovals::follow_policy() {
  std::vector<uint64_t> outdated;
  for (const auto& [id, waiting] : waiting_) {
    const policy::Decision now = policy::decide_again(parts_.policy, waiting.flow);
    if (now.action != policy::Action::kAsk ||
        now.approval_reasons != waiting.decision.approval_reasons)
      outdated.push_back(id);
  }
  // As in the destructor.
  std::ranges::reverse(outdated);
  for (const uint64_t id : outdated) {
    const auto found = waiting_.extract(id);
    if (!found) continue;
    parts_.approvals.withdraw(found.mapped().ticket);
    reply(id, Approval::Outcome::kOutdated);
  }
}

}  // namespace redoubt::supervisor
