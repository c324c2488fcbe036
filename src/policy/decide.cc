#include "policy/decide.h"

#include <algorithm>

#include "base/units.h"
#include "policy/catalogue/catalogue.h"
#include "policy/ceiling.h"
#include "policy/judge.h"
#include "policy/model_routes.h"
#include "policy/public_hosts.h"
#include "policy/secret_scope.h"
#include "policy/tools.h"

namespace redoubt::policy {
namespace {

Strings methods_of(const HttpRequest& request) {
  Strings methods = {upper_case(request.method)};
  for (const std::string& method : request.facts.method_overrides)
    methods.push_back(upper_case(method));
  return methods;
}

// These two look at one policy, and not at its ceiling.
std::optional<Decision> tunnel_by(const Policy& policy, const net::HostName& host, uint16_t port) {
  const Rules rules = rules_covering(policy, host, port);
  const auto opens_tunnel = [](const NetworkRule* rule) {
    return !rule->inspect && rule->action != Action::kDeny;
  };
  if (std::ranges::none_of(rules, opens_tunnel)) return std::nullopt;
  Decision decision = decision_of(rules, TunnelGrant{{host.str(), port}});
  std::ranges::copy_if(rules, std::back_inserter(decision.caps),
                       [](const NetworkRule* rule) { return rule->max_upload.has_value(); });
  return decision;
}

Decision request_by(const Policy& policy, const HttpRequest& request) {
  if (auto tunnel = tunnel_by(policy, request.host, request.port)) return std::move(*tunnel);
  const Strings readings = request.target.readings();
  std::optional<Decision> strictest;
  for (const std::string& method : methods_of(request)) {
    if (method == "CONNECT" || method == "TRACE") return {.reason = method + " is never relayed"};
    Decision decision = MethodJudge(policy, request, method, readings).decide();
    if (strictest) {
      strictest->tighten(std::move(decision));
    } else {
      strictest = std::move(decision);
    }
  }
  return strictest.value_or(Decision());
}

Decision tunnel_by_ceiling(const Policy& ceiling, const net::HostName& host, uint16_t port) {
  if (auto tunnel = tunnel_by(ceiling, host, port)) return std::move(*tunnel);
  // The ceiling's rules for that host and port, or for its tools, could not be enforced in a
  // tunnel.
  if (ceiling.unlisted == Action::kAllow && rules_covering(ceiling, host, port).empty() &&
      !restricts_tools(ceiling, host.str()))
    return {.action = Action::kAllow};
  return {.reason = concat("no tunnel to ", host.str(), ":", port, " is allowed")};
}

Decision route_by_ceiling(const Policy& policy, const Endpoint& destination) {
  const auto route = policy.routes.find(destination);
  if (route == policy.routes.end() || contains(policy.ceiling->routes, *route))
    return {.action = Action::kAllow};
  return {.reason = concat("the route from ", destination.str(), " to ", route->second.str(),
                           " is not allowed")};
}

// A tunnel is not inspected, so it needs a rule with no methods and no paths.
Decision tunnel_by_narrowing(const Policy& kept, const net::HostName& host, uint16_t port) {
  const Rules rules = rules_covering(kept, host, port);
  const auto is_whole = [](const NetworkRule* rule) {
    return rule->methods.empty() && rule->paths.empty();
  };
  if (std::ranges::none_of(rules, is_whole))
    return {.reason = concat("no tunnel to ", host.str(), ":", port, " is allowed")};
  return decision_of(rules, TunnelGrant{{host.str(), port}});
}

// Looks at one policy, and not at its ceiling.
bool may_connect_by(const Policy& policy, const net::HostName& host, uint16_t port) {
  const Rules rules = rules_covering(policy, host, port);
  const auto allows = [](const NetworkRule* rule) { return rule->action == Action::kAllow; };
  const auto restricts_all = [](const NetworkRule* rule) {
    return rule->action != Action::kAllow && rule->methods.empty() && rule->paths.empty() &&
           rule->refs.empty();
  };
  return (policy.unlisted == Action::kAllow || std::ranges::any_of(rules, allows)) &&
         std::ranges::none_of(rules, restricts_all);
}

Decision as_narrowed(Decision decision, const Policy& kept) {
  decision.reason += concat(" (under ", kept.ceiling_file, ")");
  decision.drop_remedies();
  return decision;
}

Decision decide_as_it_is(const Policy& policy, const HttpRequest& request) {
  if (auto tunnel = decide_tunnel(policy, request.host, request.port)) return std::move(*tunnel);
  Decision decision = request_by(policy, request);
  const std::string& foreign = request.facts.foreign_credential;
  if (!foreign.empty() && refuses_foreign_credentials(policy, request.host)) {
    decision.tighten(
        {.reason = concat(foreign, " holds a credential that is not the one brokered for ",
                          request.host.str()),
         .remedy = {.text = "allow_foreign = true in that [[secret]]"}});
  }
  if (auto refusal = refuse_outside_scope(policy, request)) decision.tighten(std::move(*refusal));
  if (auto refusal = refuse_uncounted(policy, request)) decision.tighten(std::move(*refusal));
  for (const net::ToolCall& call : request.facts.tool_calls)
    decision.tighten(decide_tool(policy, request.host.str(), call.name, Action::kAllow));
  if (policy.ceiling) {
    cap(decision, request_by(*policy.ceiling, request), *policy.ceiling);
    cap(decision, route_by_ceiling(policy, {request.host.str(), request.port}), *policy.ceiling);
  }
  if (const auto& kept = policy.narrowed_to)
    decision.tighten(as_narrowed(request_by(*kept, request), *kept));
  return unless_unapprovable(policy, std::move(decision));
}

// `refusal` is what the request would get as it is.
Decision decide_as_read(const Policy& policy, HttpRequest request, Decision refusal) {
  request.is_tried_as_read = true;
  Decision read = decide_as_it_is(policy, request);
  if (read.action != Action::kAllow) return refusal;
  const std::string budget = format_bytes(read_budget_of(policy));
  if (request.facts.readable == net::Readable::kOverBudget) {
    const std::string spent = concat("the read budget of ", budget, " has no room for this, and ");
    refusal.reason.insert(0, spent);
    for (ApprovalReason& approval_reason : refusal.approval_reasons)
      approval_reason.reason.insert(0, spent);
    return refusal;
  }
  read.is_read = true;
  read.reason = concat(kReadReason, " of ", budget, ", by ", policy.reading_origin);
  read.origin = policy.reading_origin;
  read.cites_origin = true;
  return read;
}

}  // namespace

Decision decide(const Policy& policy, const HttpRequest& request) {
  Decision decision = decide_as_it_is(policy, request);
  if (decision.action == Action::kAllow || !could_be_read(policy, request)) return decision;
  return decide_as_read(policy, request, std::move(decision));
}

std::vector<net::Examination> needed_examinations(const Policy& policy,
                                                  const HttpRequest& request) {
  std::vector<net::Examination> needed;
  const Strings readings = request.target.readings();
  for (const Policy* own : {&policy, policy.ceiling.get(), policy.narrowed_to.get()}) {
    if (own == nullptr) continue;
    for (const std::string& method : methods_of(request)) {
      for (const net::Examination one :
           MethodJudge(*own, request, method, readings).examinations()) {
        if (!contains(needed, one)) needed.push_back(one);
      }
    }
  }
  // A sandbox can leave out every sign of MCP, so any POST may be a call.
  if (contains(methods_of(request), "POST") && !is_model_host(request.host) &&
      restricts_tools(policy, request.host.str()))
    needed.push_back(net::Examination::kToolCalls);
  return needed;
}

bool refuses_foreign_credentials(const Policy& policy, const net::HostName& host) {
  const auto is_for_host = [&](const SecretGrant& secret) { return secret.is_for(host); };
  const auto opts_out = [&](const SecretGrant& secret) {
    return secret.allows_foreign && secret.is_for(host);
  };
  return std::ranges::any_of(policy.secrets, is_for_host) &&
         std::ranges::none_of(policy.secrets, opts_out);
}

Decision decide_name(const Policy& policy, const net::HostName& host) {
  if (const auto& kept = policy.narrowed_to) {
    if (Decision decision = decide_name(*kept, host); decision.action != Action::kAllow)
      return as_narrowed(std::move(decision), *kept);
  }
  for (const NetworkRule& rule : policy.rules) {
    if (rule.lists_its_host() && rule.host.matches(host)) {
      return {.action = Action::kAllow, .reason = "listed by " + rule.origin};
    }
  }
  if (reads_unlisted(policy))
    return {.action = Action::kAllow, .reason = "may be read, by " + policy.reading_origin};
  return {.reason = host.str() + " is not on the allowlist",
          .remedy = {Remedy::Kind::kAllow, host.str()}};
}

std::optional<Decision> decide_tunnel(const Policy& policy, const net::HostName& host,
                                      uint16_t port) {
  std::optional<Decision> decision = tunnel_by(policy, host, port);
  if (!decision) return decision;
  if (auto refusal = refuse_uncounted_tunnel(policy, {host.str(), port}))
    decision->tighten(std::move(*refusal));
  if (policy.ceiling) {
    cap(*decision, tunnel_by_ceiling(*policy.ceiling, host, port), *policy.ceiling);
    cap(*decision, route_by_ceiling(policy, {host.str(), port}), *policy.ceiling);
  }
  if (const auto& kept = policy.narrowed_to)
    decision->tighten(as_narrowed(tunnel_by_narrowing(*kept, host, port), *kept));
  return unless_unapprovable(policy, std::move(*decision));
}

bool may_connect(const Policy& policy, const net::HostName& host, uint16_t port) {
  for (const Policy* own : {&policy, policy.ceiling.get(), policy.narrowed_to.get()}) {
    if (own != nullptr && !may_connect_by(*own, host, port)) return false;
  }
  return !policy.ceiling || route_by_ceiling(policy, {host.str(), port}).action == Action::kAllow;
}

std::optional<Decision> refuse_addresses(const Endpoint& destination,
                                         std::span<const net::IpAddress> addresses,
                                         std::span<const net::IpAddress> own_addresses,
                                         bool may_be_private) {
  for (const net::IpAddress& address : addresses) {
    std::string_view kind = may_be_private && address.is_private() ? "" : address.non_public_kind();
    if (kind.empty() && contains(own_addresses, address.translated().value_or(address))) {
      kind = "this machine's own";
    }
    if (kind.empty()) continue;
    return Decision{.reason = concat(destination.host,
                                     " resolves to an address that is not public (", kind, ")"),
                    .remedy = {.text = concat("a route for \"", destination.str(),
                                              "\" under [network] in a policy")}};
  }
  return std::nullopt;
}

bool may_be_private(const Policy& policy, const Endpoint& destination) {
  return !policy.ceiling && std::ranges::any_of(policy.endpoints, [&](const ServiceEndpoint& one) {
    return one.is_registry && one.server == destination && one.url.starts_with("https://");
  });
}

}  // namespace redoubt::policy
