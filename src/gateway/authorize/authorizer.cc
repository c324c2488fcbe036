#include "gateway/authorize/authorizer.h"

#include <algorithm>

#include "base/clock.h"
#include "gateway/limits.h"
#include "policy/judge.h"
#include "policy/packed_policy.h"
#include "policy/public_hosts.h"

namespace redoubt::gateway {
namespace {

using namespace gateway_protocol;
using Outcome = Verdict::Outcome;

constexpr int kUnauthorized = 401;
constexpr int kBadGateway = 502;

size_t recorded_size(const FlowDescription& flow) {
  size_t size = flow.method.size() + flow.target.size();
  for (const std::string& method : flow.facts.method_overrides) size += method.size();
  const std::vector<net::PushedRef>& refs = flow.facts.push.updates;
  for (size_t i = 0; i < std::min(refs.size(), kMaxRecordedRefs); ++i) size += refs[i].name.size();
  for (const net::ToolCall& call : flow.facts.tool_calls) size += call.arguments.size();
  return size;
}

std::optional<policy::Endpoint> route_in(const policy::Policy& policy, const policy::Flow& flow) {
  const auto route = policy.routes.find(flow.destination());
  return route == policy.routes.end() ? std::nullopt : std::optional(route->second);
}

}  // namespace

void Authorizer::note_name(const net::HostName& host) {
  policy::Decision decision = policy::decide_name(*policy_, host);
  spool_.append(NameQueried{host.str(), decision.action == policy::Action::kAllow,
                            std::move(decision.reason)});
}

bool Authorizer::allows_foreign_credentials(const net::HostName& host) const {
  return !policy::refuses_foreign_credentials(*policy_, host);
}

Task<Verdict> Authorizer::judge(const FlowDescription& description, const Probe& has_gone) {
  Verdict verdict{.outcome = Outcome::kOutdated};
  while (verdict.outcome == Outcome::kOutdated) {
    if (spool_.is_too_far_ahead()) co_await spool_.wait_for_supervisor();
    const std::shared_ptr<const policy::Policy> policy = policy_;
    Result<policy::Flow> flow = policy::Flow::from(description, *policy, version_.changes);
    if (!flow) supervisor_.exit_with(flow.error());
    if (!flow->request && !policy::decide_tunnel(*policy, flow->host, flow->port)) {
      const bool is_listed = !policy::rules_covering(*policy, flow->host, flow->port).empty();
      co_return Verdict{.outcome = is_listed ? Outcome::kInspect : Outcome::kInspectUnlisted};
    }
    policy::Decision decision = policy::decide(*policy, *flow);
    if (flow->needs_examining(decision)) {
      co_return Verdict{.outcome = Outcome::kExamine,
                        .examinations = flow->examinations,
                        .policy_changes = version_.changes};
    }
    if (decision.is_read) {
      verdict = co_await pay_for_read(description, *flow, decision, has_gone);
    } else if (decision.action == policy::Action::kAllow) {
      const Approval unneeded{.version = version_};
      verdict = co_await admit(*flow, decision, description.size, unneeded);
    } else if (decision.action == policy::Action::kAsk) {
      verdict = co_await get_approval(description, *flow, decision, has_gone);
    } else {
      verdict = deny(*flow, decision, "");
    }
  }
  if (verdict.outcome == Outcome::kPreview) co_return verdict;
  co_await spool_.flush_together();
  // The caller keeps its place among the connections or requests meanwhile.
  const int64_t delay = delay_for(verdict.outcome != Outcome::kAllow, recorded_size(description));
  if (delay > 0) co_await scheduler_.sleep(delay);
  co_return verdict;
}

Task<Verdict> Authorizer::pay_for_read(const FlowDescription& description, policy::Flow& flow,
                                       policy::Decision& decision, const Probe& has_gone) {
  const Approval unneeded{.version = version_};
  const WebUrl url{description.over_tls, flow.host, description.target};
  AskRead question{.flow = description,
                   .link_rank = known_links_.rank_of(url),
                   .policy_changes = version_.changes};
  const ReadAnswer answer = co_await supervisor_.ask_read(question);
  if (answer.outcome == ReadAnswer::Outcome::kCharged)
    co_return co_await admit(flow, decision, description.size, unneeded);
  if (answer.outcome == ReadAnswer::Outcome::kOutdated ||
      question.policy_changes != version_.changes || !flow.request)
    co_return Verdict{.outcome = Outcome::kOutdated};

  const bool is_over_budget = answer.outcome == ReadAnswer::Outcome::kOverBudget;
  question.flow.facts.readable = is_over_budget ? net::Readable::kOverBudget : net::Readable::kNo;
  flow.request->facts.readable = question.flow.facts.readable;
  decision = policy::decide(*policy_, flow);
  if (decision.action != policy::Action::kAsk) co_return deny(flow, decision, "");
  co_return co_await get_approval(question.flow, flow, decision, has_gone);
}

Task<Verdict> Authorizer::get_approval(const FlowDescription& description, policy::Flow& flow,
                                       policy::Decision& decision, const Probe& has_gone) {
  // So that the journal has what led to the question before the question.
  spool_.flush();
  const uint64_t changes = version_.changes;
  const AskApproval question{.flow = description, .policy_changes = changes};
  const Approval approval = co_await supervisor_.ask_approval(question, has_gone);
  switch (approval.outcome) {
    case Approval::Outcome::kApproved:
      decision.reason = approval.reason;
      co_return co_await admit(flow, decision, description.size, approval);
    case Approval::Outcome::kNeedsPreview:
      co_return Verdict{
          .outcome = changes == version_.changes ? Outcome::kPreview : Outcome::kOutdated,
          .policy_changes = changes};
    case Approval::Outcome::kOutdated:
      co_return Verdict{.outcome = Outcome::kOutdated};
    case Approval::Outcome::kDenied:
      break;
  }
  co_return Verdict{.reason = approval.reason};
}

// The steps after the rules, in their order. Any of them may refuse.
Task<Verdict> Authorizer::admit(policy::Flow& flow, policy::Decision& decision, uint64_t size,
                                const Approval& approval) {
  if (approval.has_waited) decision.caps = policy::decide(*policy_, flow).caps;
  if (const auto refusal = uploads_.charge(decision.caps, size))
    co_return deny(flow, *refusal, approval.question);
  AccessCache::Shared access = accesses_.find(flow);
  if (!access) {
    // The supervisor has to know of a 401 before it hands out that secret again.
    spool_.flush();
    access = co_await accesses_.ask(flow);
  }
  if (approval.version.narrowings != version_.narrowings)
    co_return Verdict{.outcome = Outcome::kOutdated};
  if (access->outcome == Access::Outcome::kRefused)
    co_return deny(flow, {.reason = access->reason, .remedy = {.text = access->remedy}},
                   approval.question);
  co_return open(flow, decision, approval, std::move(access));
}

Verdict Authorizer::open(policy::Flow& flow, policy::Decision& decision, const Approval& approval,
                         AccessCache::Shared access) {
  const uint64_t id = ++last_id_;
  FlowJudged record = policy::verdict_record(flow, decision, id, approval.question);
  record.addresses = access->addresses;
  spool_.append(record);
  FlowEnded outcome{.id = id,
                    .host = std::move(record.host),
                    .port = record.port,
                    .method = std::move(record.method),
                    .path = std::string(cut(record.target, '?').before.substr(0, kMaxQuotedSize))};
  if (access->outcome == Access::Outcome::kUnreachable) {
    outcome.status = kBadGateway;
    outcome.error = access->reason;
    spool_.append(outcome);
    return {.outcome = Outcome::kUnreachable, .reason = access->reason};
  }
  // Or a narrower policy, which would only let it be read, would seem to allow it still.
  if (flow.request && !decision.is_read) flow.request->facts.readable = net::Readable::kNo;
  const bool offers_links = decision.is_read && policy::may_offer_links(*policy_, flow.host);
  if (version_.changes > 1) decision.caps = policy::decide(*policy_, flow).caps;
  const bool allows_foreign = allows_foreign_credentials(flow.host);
  open_.emplace(id, OpenFlow{std::move(flow), std::move(decision.caps), approval.question,
                             std::move(outcome)});
  return {.outcome = Outcome::kAllow,
          .id = id,
          .access = std::move(access),
          .allows_foreign = allows_foreign,
          .has_waited = approval.has_waited,
          .is_read = decision.is_read,
          .offers_links = offers_links};
}

Verdict Authorizer::deny(const policy::Flow& flow, const policy::Decision& decision,
                         const std::string& approval) {
  record_refusal(policy::verdict_record(flow, decision, 0, approval));
  return {.reason = policy::refusal_text(decision)};
}

void Authorizer::record_refusal(FlowJudged refused) {
  for (std::string* text : {&refused.host, &refused.method, &refused.target, &refused.reason})
    text->resize(std::min(text->size(), kMaxQuotedSize));
  spool_.append(refused);
}

Task<> Authorizer::refuse(FlowJudged refused) {
  if (spool_.is_too_far_ahead()) co_await spool_.wait_for_supervisor();
  const int64_t delay = delay_for(true, refused.target.size());
  refused.reason = concat(policy::Endpoint{refused.host, refused.port}.str(), ": ", refused.reason);
  record_refusal(std::move(refused));
  co_await spool_.flush_together();
  if (delay > 0) co_await scheduler_.sleep(delay);
}

void Authorizer::note_overload(FlowJudged refused) {
  constexpr int64_t kIntervalMs = 1000;
  const int64_t now = steady_clock_ms();
  if (now < next_overload_ms_) return;
  next_overload_ms_ = now + kIntervalMs;
  refused.reason = concat(policy::Endpoint{refused.host, refused.port}.str(), ": ", refused.reason);
  record_refusal(std::move(refused));
  spool_.flush();
}

int64_t Authorizer::delay_for(bool is_refused, size_t record_size) {
  const auto cost =
      static_cast<int64_t>((is_refused ? 1 : 0) + (record_size / kRecordBytesPerRefusal));
  if (cost == 0) return 0;
  const int64_t now = steady_clock_ms();
  refusals_paid_until_ms_ =
      std::max(refusals_paid_until_ms_, now - (kRefusalsAtFullSpeed * kRefusalIntervalMs)) +
      (cost * kRefusalIntervalMs);
  return refusals_paid_until_ms_ - now;
}

Result<> Authorizer::charge(OpenFlow& open, uint64_t bytes) {
  if (open.caps.empty() || bytes == 0) return {};
  const auto refusal = uploads_.charge(open.caps, bytes);
  if (!refusal) return {};
  open.outcome.error = deny(open.flow, *refusal, open.approval).reason;
  spool_.flush();
  return Failure(Error{.message = open.outcome.error, .kind = ErrorKind::kDenied});
}

Result<> Authorizer::judge_again(OpenFlow& open, const net::RequestFacts& found) {
  if (!open.flow.request) return {};
  net::RequestFacts& facts = open.flow.request->facts;
  for (const std::string& method : found.method_overrides) {
    if (!contains(facts.method_overrides, method)) facts.method_overrides.push_back(method);
  }
  facts.signs = found.signs;
  facts.is_examined = true;
  policy::Decision decision = policy::decide(*policy_, open.flow);
  if (decision.action == policy::Action::kAllow) return {};
  decision.reason += " (its body showed that too late for a question)";
  open.outcome.error = deny(open.flow, decision, open.approval).reason;
  spool_.flush();
  return Failure(Error{.message = open.outcome.error, .kind = ErrorKind::kDenied});
}

void Authorizer::close(uint64_t id) {
  constexpr size_t kManyFlows = 2;
  auto closed = open_.extract(id);
  FlowEnded& outcome = closed.mapped().outcome;
  const std::optional<policy::HttpRequest>& request = closed.mapped().flow.request;
  if (outcome.status == kUnauthorized && request && request->carries_secret) {
    outcome.rejected_secrets = request->secrets;
    accesses_.clear();
  }
  spool_.append(outcome);
  // Among many flows the next write comes soon, and this goes with it.
  if (open_.size() < kManyFlows) spool_.flush();
}

void Authorizer::close_all() {
  for (auto& [id, open] : open_) {
    if (open.outcome.error.empty()) open.outcome.error = "still open when the sandbox ended";
    spool_.append(open.outcome);
  }
  spool_.flush();
}

Result<Strings> Authorizer::replace_policy(const ReplacePolicy& order) {
  const auto earlier = std::exchange(
      policy_,
      std::make_shared<const policy::Policy>(TRY(policy::unpack_network_policy(order.policy))));
  const bool narrows = order.version.narrowings != version_.narrowings;
  version_ = order.version;
  accesses_.clear();
  Strings hosts;
  for (auto& [id, open] : open_) {
    policy::Decision now = policy::decide_again(*policy_, open.flow);
    const bool is_newly_metered = open.caps.empty() && !now.caps.empty();
    const bool has_moved = route_in(*earlier, open.flow) != route_in(*policy_, open.flow);
    if (narrows && !open.is_revoked &&
        (now.action != policy::Action::kAllow || is_newly_metered || has_moved)) {
      open.is_revoked = true;
      hosts.push_back(open.flow.host.str());
    }
    open.caps = std::move(now.caps);
  }
  return hosts;
}

}  // namespace redoubt::gateway
