#include "policy/flow.h"

#include <algorithm>

#include "policy/catalogue/catalogue.h"
#include "policy/push.h"

namespace redoubt::policy {

Result<Flow> Flow::from(const gateway_protocol::FlowDescription& description, const Policy& policy,
                        uint64_t policy_changes) {
  Flow flow{.host = TRY(net::HostName::parse(description.host)), .port = description.port};
  if (description.method.empty()) return flow;
  if (!net::is_http_token(description.method) || !description.facts.is_within_limits() ||
      description.preview.start.size() > net::kMaxPreviewSize)
    return fail("a request is malformed");
  HttpRequest& request =
      flow.request.emplace(HttpRequest{.method = description.method,
                                       .host = flow.host,
                                       .port = flow.port,
                                       .target = TRY(net::RequestTarget::parse(description.target)),
                                       .facts = description.facts});
  // The body was examined for another version of the policy, which may have needed other facts.
  if (description.examined_for != 0 && description.examined_for != policy_changes)
    request.facts.is_examined = false;
  if (description.over_tls) request.secrets = description.secrets;
  request.carries_secret = !request.secrets.empty();
  flow.has_body = !description.facts.is_examined || description.examined_for != 0;
  if (flow.has_body) flow.examinations = needed_examinations(policy, request);
  return flow;
}

bool Flow::needs_examining(const Decision& decision) const {
  if (!request || request->facts.is_examined) return false;
  if (decision.action != Action::kDeny) return !examinations.empty();
  // A denied request may yet be allowed once its refs or its mutations are known.
  return contains(examinations, net::Examination::kGitPush) ||
         contains(examinations, net::Examination::kGraphQl);
}

Decision decide(const Policy& policy, const Flow& flow) {
  if (flow.request) return decide(policy, *flow.request);
  return decide_tunnel(policy, flow.host, flow.port).value_or(Decision());
}

Decision decide_again(const Policy& policy, const Flow& flow) {
  Decision decision = decide(policy, flow);
  const auto was_done = [&](net::Examination one) { return contains(flow.examinations, one); };
  if (flow.request && flow.has_body &&
      !std::ranges::all_of(needed_examinations(policy, *flow.request), was_done))
    decision.action = Action::kDeny;
  return decision;
}

gateway_protocol::FlowJudged verdict_record(const Flow& flow, const Decision& decision, uint64_t id,
                                            const std::string& approval) {
  gateway_protocol::FlowJudged record{.host = flow.host.str(),
                                      .port = flow.port,
                                      .reason = decision.reason,
                                      .id = id,
                                      .remedy = id == 0 ? decision.remedy.str() : "",
                                      .is_quiet = decision.is_quiet,
                                      .effect = decision.effect.what,
                                      .guards = decision.guards,
                                      .approval = approval};
  if (!flow.request) return record;
  const HttpRequest& request = *flow.request;
  record.method = request.method;
  record.target = request.target.str();
  if (record.is_allowed()) record.secrets = request.secrets;
  record.method_overrides = request.facts.method_overrides;
  record.operations = named_operations(request, request.method).value_or(Strings());
  record.refs = ref_names(request.facts.push);
  record.ref_count = record.refs.size();
  record.refs.resize(std::min(record.refs.size(), gateway_protocol::kMaxRecordedRefs));
  record.tool_calls = request.facts.tool_calls;
  return record;
}

std::string refusal_text(const Decision& decision) {
  constexpr std::string_view kUpdateHint = " (redoubt update takes that, with no restart)";
  const std::string remedy = decision.remedy.str();
  if (remedy.empty()) return decision.reason;
  return concat(decision.reason, ". Only the user can change that, with ", remedy,
                decision.remedy.is_rule_flag() ? kUpdateHint : "");
}

}  // namespace redoubt::policy
