#include "policy/judge.h"

#include <algorithm>

#include "base/glob.h"
#include "base/unicode.h"
#include "policy/catalogue/catalogue.h"
#include "policy/public_hosts.h"
#include "policy/push.h"
#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

constexpr size_t kMostRefsInAGrant = 100;

Decision no_objection() {
  return {.action = Action::kAllow};
}

bool names_exactly(const NetworkRule& rule, const std::string& path) {
  return contains(rule.paths, path) && !has_text(path, "*");
}

// A grant must fit every reading of the path, or spell it just as it is sent; a restriction needs
// to fit only one reading.
bool path_fits(const NetworkRule& rule, const Strings& readings, bool restricts) {
  if (names_exactly(rule, readings.at(0))) return true;
  const auto fits = [&](const std::string& path) {
    return std::ranges::any_of(rule.paths, [&](const std::string& pattern) {
      return restricts ? loosely_matches(pattern, path) : glob_matches(pattern, path);
    });
  };
  return rule.paths.empty() ||
         (restricts ? std::ranges::any_of(readings, fits) : std::ranges::all_of(readings, fits));
}

}  // namespace

Rules rules_covering(const Policy& policy, const net::HostName& host, uint16_t port) {
  Rules rules;
  for (const NetworkRule& rule : policy.rules) {
    if (!rule.host.matches(host) || !contains(rule.ports, port)) continue;
    if (!allows_every_host(rule) || any_host_covers(policy, host, port)) rules.push_back(&rule);
  }
  return rules;
}

Decision decision_of(const Rules& rules, RunGrant grant) {
  const NetworkRule& rule = **std::ranges::max_element(rules, {}, &NetworkRule::action);
  Decision decision{.action = rule.action,
                    .reason = concat(action_phrase(rule.action), rule.origin),
                    .origin = rule.origin,
                    .cites_origin = true,
                    .is_quiet = rule.is_quiet};
  if (rule.action != Action::kAsk) return decision;
  decision.remedy = {.text = concat("action = \"allow\" at ", rule.origin)};
  decision.approval_reasons = {
      {.kind = ApprovalReason::Kind::kRule, .reason = decision.reason, .grant = std::move(grant)}};
  return decision;
}

MethodJudge::MethodJudge(const Policy& policy, const HttpRequest& request, std::string method,
                         const Strings& readings)
    : policy_(policy),
      request_(request),
      method_(std::move(method)),
      readings_(readings),
      known_(policy.endpoints, request, method_, readings),
      is_push_(is_git_push(method_, readings)),
      covering_(rules_covering(policy, request.host, request.port)) {
  for (const NetworkRule* rule : covering_) {
    if (request.carries_secret && allows_every_host(*rule)) continue;
    if (!rule->methods.empty() && !contains(rule->methods, method_)) continue;
    if (!path_fits(*rule, readings, true) || !applies_to_refs_of(*rule) ||
        !applies_to_operations_of(*rule))
      continue;
    restricting_.push_back(rule);
    if (request.facts.is_websocket && !rule->allows_websocket) continue;
    if (rule->action != Action::kAllow || path_fits(*rule, readings, false))
      applying_.push_back(rule);
  }
}

// A restriction with refs is about pushes to those refs, and nothing else.
bool MethodJudge::applies_to_refs_of(const NetworkRule& rule) const {
  return rule.refs.empty() || rule.action == Action::kAllow ||
         (is_push_ && request_.facts.is_examined && may_touch(request_.facts.push, rule.refs));
}

// A grant must name all of a request's operations. A restriction needs to name only one, and also
// covers a request whose operations cannot be read.
bool MethodJudge::applies_to_operations_of(const NetworkRule& rule) const {
  if (rule.operations.empty()) return true;
  const std::optional<Strings> named = named_operations(request_, method_);
  if (!named) return rule.action != Action::kAllow;
  const auto is_in_rule = [&](const std::string& name) {
    return std::ranges::any_of(rule.operations, [&](const std::string& operation) {
      return equal_ignoring_case(operation, name);
    });
  };
  return rule.action == Action::kAllow ? !named->empty() && std::ranges::all_of(*named, is_in_rule)
                                       : std::ranges::any_of(*named, is_in_rule);
}

Decision MethodJudge::decide() const {
  Decision decision = by_rules();
  for (const NetworkRule* rule : restricting_) {
    if (rule->max_upload) decision.caps.push_back(rule);
  }
  for (Decision objection : {as_irreversible(), as_push()}) {
    // The objection's flag also lists the host, so it replaces a plain --allow.
    if (objection.action == Action::kAsk && objection.remedy.is_rule_flag() &&
        decision.remedy.is_rule_flag())
      decision.remedy = objection.remedy;
    decision.tighten(std::move(objection));
  }
  decision.tighten(as_provider_fetch());
  decision.tighten(as_new_credentials());
  return decision;
}

std::vector<net::Examination> MethodJudge::examinations() const {
  std::vector<net::Examination> needed;
  if (is_push_) needed.push_back(net::Examination::kGitPush);
  if (checks_model_call()) needed.push_back(net::Examination::kModelCall);
  const bool is_unguarded = written(&NetworkRule::irreversible).action == Action::kAllow;
  const auto has_operations = [](const NetworkRule* rule) { return !rule->operations.empty(); };
  if (((!is_unguarded || std::ranges::any_of(covering_, has_operations)) &&
       is_graphql(request_, readings_)) ||
      (request_.carries_secret && may_be_gitlabs_graphql(readings_)))
    needed.push_back(net::Examination::kGraphQl);
  if (!is_unguarded && request_.carries_secret && !is_method_named() &&
      is_git_fetch(method_, readings_))
    needed.push_back(net::Examination::kGitFetch);
  return needed;
}

bool MethodJudge::is_method_named() const {
  return std::ranges::any_of(applying_, [](const auto* rule) { return !rule->methods.empty(); });
}

// Whether a rule allows a request that the catalogue does not know to be harmless: by naming its
// exact path, and its operations if it has any.
bool MethodJudge::is_vouched_for() const {
  const std::optional<Strings> named = named_operations(request_, method_);
  // A grant of new credentials covers the call that issues them, unless that may be a decoy.
  const bool is_one_call = named && readings_.size() == 1 &&
                           (named->empty() || (named->size() == 1 && readings_[0] == "/"));
  if (is_one_call && written(&NetworkRule::new_credentials).action == Action::kAllow &&
      !known_.issued_credential().empty())
    return true;
  // A harmless mutation passes where its REST twin would. A rule for /graphql alone is for queries.
  const bool has_rest_twin = named && has_only_harmless_mutations(request_.facts);
  return std::ranges::any_of(applying_, [&](const NetworkRule* rule) {
    if (has_rest_twin && rule->paths.empty())
      return rule->action == Action::kAllow && (!rule->methods.empty() || !request_.carries_secret);
    return names_exactly(*rule, readings_.at(0)) &&
           (named.value_or(Strings()).empty() || !rule->operations.empty());
  });
}

bool MethodJudge::checks_model_call() const {
  return provider_fetch() != Action::kAllow && !known_.is_model_upload() &&
         !known_.is_forge_graphql();
}

// The strictest value that any rule gives a guard setting. "allow" counts only from a rule that
// matches every reading.
MethodJudge::Written MethodJudge::written(Guard guard) const {
  Written found;
  for (const NetworkRule* rule : restricting_) {
    if (rule->*guard <= found.action) continue;
    if (rule->*guard == Action::kAllow && !contains(applying_, rule)) continue;
    found = {rule->*guard, rule->origin};
  }
  return found;
}

// A rule with refs allows the pushes that stay within them, and no other.
MethodJudge::Written MethodJudge::written_for_push() const {
  Written found;
  const NetworkRule* overstepped = nullptr;
  bool is_within_some = false;
  for (const NetworkRule* rule : restricting_) {
    std::optional<Action> action = rule->irreversible;
    const bool applies = contains(applying_, rule);
    if (rule->action == Action::kAllow && !rule->refs.empty()) {
      if (applies && stays_within(request_.facts.push, rule->refs)) {
        action = Action::kAllow;
        is_within_some = true;
      } else if (action <= Action::kAllow) {
        action = std::nullopt;
        overstepped = rule;
      }
    }
    if (action > found.action && (action != Action::kAllow || applies))
      found = {action, rule->origin};
  }
  // No user may approve what is outside a ceiling's refs.
  if (policy_.is_ceiling() && overstepped != nullptr && !is_within_some)
    return {Action::kDeny, overstepped->origin};
  return found;
}

Action MethodJudge::provider_fetch() const {
  const bool is_guarded = !policy_.is_ceiling() && known_.is_for_model_host();
  return written(&NetworkRule::provider_fetch)
      .action.value_or(is_guarded ? Action::kDeny : Action::kAllow);
}

RequestGrant MethodJudge::request_grant() const {
  return {method_, server_of(request_), request_.target.path(),
          named_operations(request_, method_).value_or(Strings())};
}

ApprovalReason MethodJudge::narrowest_approval(std::optional<Action> irreversible) const {
  ApprovalReason approval_reason{.grant = request_grant()};
  if (auto rule = narrowest_rule(request_, method_)) {
    rule->irreversible = irreversible;
    approval_reason.saved_as = std::move(*rule);
  }
  return approval_reason;
}

Decision MethodJudge::by_rules() const {
  return applying_.empty() ? as_unlisted() : decision_of(applying_, request_grant());
}

Decision MethodJudge::as_unlisted() const {
  const std::string& host = request_.host.str();
  const bool is_read = request_.is_tried_as_read && reads_unlisted(policy_);
  // The rules for a listed host are its complete allowlist, so any other request is denied without
  // a question. But where unlisted hosts are allowed, an ask rule for one path does not forbid the
  // others.
  const auto lists_it = [&](const NetworkRule* rule) {
    if (is_read && leaves_host_readable(*rule, request_.host)) return false;
    return rule->is_exclusive && rule->lists_its_host() && !rule->host.is_any() &&
           (rule->action == Action::kAllow || policy_.unlisted != Action::kAllow);
  };
  if (std::ranges::any_of(covering_, lists_it)) {
    return {
        .reason = concat("no rule for ", host, " allows ", method_, " ", request_.target.path()),
        .remedy = narrowest_remedy(Remedy::Kind::kAllow, request_, method_)};
  }
  if (is_read) return no_objection();
  Decision decision{
      .action = policy_.unlisted.value_or(policy_.is_ceiling() ? Action::kDeny : Action::kAsk),
      .reason = concat(host, ":", request_.port, " is not on the allowlist"),
      .remedy = narrowest_remedy(Remedy::Kind::kAllow, request_, method_),
      .origin = policy_.unlisted_origin};
  if (decision.action != Action::kAsk) return decision;
  ApprovalReason approval_reason{.kind = ApprovalReason::Kind::kHost,
                                 .reason = decision.reason,
                                 .grant = HostGrant{server_of(request_)}};
  if (!policy_.is_ceiling()) approval_reason.saved_as = rule_for_host(request_.host, request_.port);
  decision.approval_reasons = {std::move(approval_reason)};
  return decision;
}

Decision MethodJudge::weigh_effect(const Effect& effect, const Written& setting, Remedy flag,
                                   ApprovalReason approval_reason) const {
  // The default, "ask", belongs to the user's policy. A ceiling that is silent allows.
  Decision decision{
      .action = setting.action.value_or(policy_.is_ceiling() ? Action::kAllow : Action::kAsk),
      .origin = setting.origin,
      .cites_origin = true,
      .guards = {"irreversible"},
      .effect = effect};
  if (decision.action == Action::kAllow) return decision;
  decision.reason =
      concat(effect.what,
             effect.kind == Effect::Kind::kUnvetted ? " is not known to be harmless, and "
                                                    : " is irreversible, and ",
             setting.action ? action_phrase(decision.action) : "needs approval", setting.origin);
  if (decision.action == Action::kDeny) return decision;
  // An explicit "ask" beats any allow rule, so neither a flag nor a saved rule would help.
  decision.remedy = setting.action ? Remedy{.text = "a change to the rule at " + setting.origin}
                                   : std::move(flag);
  if (setting.action) approval_reason.saved_as.reset();
  approval_reason.kind = ApprovalReason::Kind::kIrreversible;
  approval_reason.reason = decision.reason;
  decision.approval_reasons = {std::move(approval_reason)};
  return decision;
}

Decision MethodJudge::as_irreversible() const {
  const Effect effect = known_.effect();
  const bool is_unvetted = effect.kind == Effect::Kind::kUnvetted;
  if (!effect || (is_unvetted && is_vouched_for())) return as_write_with_secret();

  // An action's or a mutation's name does not say what it is done to, so that is approved once.
  const ApprovalReason approval_reason =
      effect.kind == Effect::Kind::kOperation
          ? ApprovalReason()
          : narrowest_approval(is_unvetted ? std::nullopt : std::optional(Action::kAllow));
  const auto flag = is_unvetted ? Remedy::Kind::kAllow : Remedy::Kind::kAllowIrreversible;
  Decision decision = weigh_effect(effect, written(&NetworkRule::irreversible),
                                   narrowest_remedy(flag, request_, method_), approval_reason);
  if (is_unvetted) decision.guards.clear();
  return decision;
}

// The catalogue has nothing against this write, so a rule that names its method is enough.
Decision MethodJudge::as_write_with_secret() const {
  if (!request_.carries_secret || is_method_named() || is_only_git_push(method_, readings_) ||
      (request_.facts.ends_mcp_session && method_ == "DELETE") || known_.is_read())
    return no_objection();
  Decision decision = weigh_effect({.what = concat("a ", method_, " with a brokered secret")},
                                   written(&NetworkRule::irreversible),
                                   narrowest_remedy(Remedy::Kind::kAllow, request_, method_),
                                   narrowest_approval(std::nullopt));
  decision.guards.clear();
  decision.effect = {};
  return decision;
}

Decision MethodJudge::as_push() const {
  const net::PushFacts& push = request_.facts.push;
  if (!is_push_ || is_probe(push)) return no_objection();
  const Strings refs = ref_names(push);
  Remedy flag = narrowest_remedy(Remedy::Kind::kAllowIrreversible, request_, method_);
  ApprovalReason approval_reason;
  if (auto rule = narrowest_rule(request_, method_);
      rule && refs.size() <= kMostRefsInAGrant && stays_within(push, refs)) {
    rule->refs = refs;
    approval_reason.grant = PushGrant{server_of(request_), repository_path(request_), refs};
    approval_reason.saved_as = std::move(*rule);
    if (is_only_git_push(method_, readings_)) {
      flag = {Remedy::Kind::kAllowPush,
              shell_word(concat(pushed_repository(request_), " ", join(refs, " ")))};
    }
  }
  return weigh_effect({Effect::Kind::kPush, std::string(kPushEffect)}, written_for_push(),
                      std::move(flag), std::move(approval_reason));
}

Decision MethodJudge::guarded(ApprovalReason::Kind guard, Action action, const std::string& origin,
                              const std::string& reason) const {
  const std::string_view key = kind_name(guard);
  Decision decision{
      .action = action,
      .reason = reason,
      .remedy = {.text = concat(key, " = \"allow\" in a policy's rule for ", method_, " ",
                                host_and_port(server_of(request_)), request_.target.path())},
      .origin = origin,
      .guards = {std::string(key)}};
  if (action == Action::kAsk) decision.approval_reasons = {{.kind = guard, .reason = reason}};
  return decision;
}

Decision MethodJudge::as_provider_fetch() const {
  const std::string found =
      request_.facts.is_websocket ? "a WebSocket, which cannot be checked" : request_.facts.finding;
  if (found.empty() || !checks_model_call()) return no_objection();
  return guarded(ApprovalReason::Kind::kProviderFetch, provider_fetch(),
                 written(&NetworkRule::provider_fetch).origin,
                 concat(request_.host.str(), " could be made to reach other sites, by ", found));
}

Decision MethodJudge::as_new_credentials() const {
  const std::string issued = request_.carries_secret ? known_.issued_credential() : "";
  if (issued.empty()) return no_objection();
  const Written setting = written(&NetworkRule::new_credentials);
  return guarded(
      ApprovalReason::Kind::kNewCredentials,
      setting.action.value_or(policy_.is_ceiling() ? Action::kAllow : Action::kDeny),
      setting.origin,
      concat("with a brokered secret, this would get the sandbox ", issued, " of its own"));
}

}  // namespace redoubt::policy
