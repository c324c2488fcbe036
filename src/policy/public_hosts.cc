#include "policy/public_hosts.h"

#include <algorithm>

#include "base/units.h"
#include "policy/catalogue/catalogue.h"
#include "policy/decide.h"
#include "policy/read_budget.h"

namespace redoubt::policy {
namespace {

bool has_secret_for(const Policy& policy, const net::HostName& host) {
  return std::ranges::any_of(policy.secrets,
                             [&](const SecretGrant& secret) { return secret.is_for(host); });
}

// A name that passes is still refused if it resolves to an address that is not public.
bool counts_as_public(const Policy& policy, const net::HostName& host, uint16_t port) {
  const Endpoint destination{host.str(), port};
  return host.str() != "localhost" && !policy.routes.contains(destination) &&
         !may_be_private(policy, destination) &&
         (!has_secret_for(policy, host) || is_allowed_by_name(policy, host, port));
}

bool has_only_reads(const NetworkRule& rule) {
  const auto reads = [](const std::string& method) { return method == "GET" || method == "HEAD"; };
  return !rule.methods.empty() && std::ranges::all_of(rule.methods, reads);
}

}  // namespace

bool allows_every_host(const NetworkRule& rule) {
  return rule.host.is_any() && rule.action == Action::kAllow;
}

bool is_allowed_by_name(const Policy& policy, const net::HostName& host, uint16_t port) {
  return std::ranges::any_of(policy.rules, [&](const NetworkRule& rule) {
    return rule.action == Action::kAllow && !rule.host.is_any() && rule.host.matches(host) &&
           contains(rule.ports, port);
  });
}

bool any_host_covers(const Policy& policy, const net::HostName& host, uint16_t port) {
  return (!policy.ceiling || policy.ceiling->allows_any_host) &&
         counts_as_public(policy, host, port);
}

Result<> check_any_host_rule(const NetworkRule& rule) {
  if (!rule.host.is_any() || rule.action == Action::kDeny) return {};
  const auto is_lifted = [&](const auto& guard) { return rule.*guard.second == Action::kAllow; };
  if (!rule.inspect) {
    return fail("'*' cannot have a tunnel, which would not be recorded request by request",
                "name each host that needs inspect = false");
  }
  if (rule.action == Action::kAllow &&
      (!rule.refs.empty() || std::ranges::any_of(kRuleGuards, is_lifted))) {
    return fail("'*' cannot allow pushes or other guarded requests",
                "name each host that needs them");
  }
  return {};
}

bool reads_unlisted(const Policy& policy) {
  return !policy.reading_origin.empty() && policy.unlisted != Action::kDeny;
}

uint64_t read_budget_of(const Policy& policy) {
  const uint64_t own = policy.read_budget.value_or(kDefaultReadBudget);
  return policy.ceiling ? std::min(own, policy.ceiling->read_budget.value_or(kDefaultReadBudget))
                        : own;
}

bool could_be_read(const Policy& policy, const HttpRequest& request) {
  const net::RequestFacts& facts = request.facts;
  return reads_unlisted(policy) && (!policy.ceiling || reads_unlisted(*policy.ceiling)) &&
         facts.readable != net::Readable::kNo &&
         (request.method == "GET" || request.method == "HEAD") && facts.method_overrides.empty() &&
         !facts.is_websocket && !request.carries_secret &&
         (request.port == 80 || request.port == 443) &&
         counts_as_public(policy, request.host, request.port);
}

bool leaves_host_readable(const NetworkRule& rule, const net::HostName& host) {
  return rule.origin.starts_with("profile ") && !is_model_host(host);
}

bool may_offer_links(const Policy& policy, const net::HostName& host) {
  const auto lists_it = [&](const NetworkRule& rule) {
    return rule.lists_its_host() && !rule.host.is_any() && rule.host.matches(host);
  };
  return !is_model_host(host) && !has_secret_for(policy, host) &&
         std::ranges::none_of(policy.rules, lists_it);
}

Strings announce_public_grants(const Policy& policy) {
  Strings lines;
  const auto any = std::ranges::find_if(policy.rules, allows_every_host);
  if (any != policy.rules.end()) {
    lines.push_back(concat("any public host is allowed by ", any->origin,
                           ", so the sandbox can send all that it can read to anybody",
                           has_only_reads(*any) ? ", in URLs and headers" : ""));
  } else if (reads_unlisted(policy)) {
    lines.push_back(concat("the sandbox can read any public site, and so can leak up to ",
                           format_bytes(read_budget_of(policy)), " in the URLs that it chooses"));
  }
  return lines;
}

}  // namespace redoubt::policy
