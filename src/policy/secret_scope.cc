#include "policy/secret_scope.h"

#include <algorithm>

#include "base/glob.h"

namespace redoubt::policy {
namespace {

// Whether the rule matches every method and path that a server may interpret the request as.
bool surely_matches(const NetworkRule& rule, const HttpRequest& request) {
  const auto has_method = [&](const std::string& method) {
    return contains(rule.methods, upper_case(method));
  };
  const auto has_path = [&](const std::string& path) {
    return std::ranges::any_of(
        rule.paths, [&](const std::string& pattern) { return glob_matches(pattern, path); });
  };
  return rule.host.matches(request.host) && contains(rule.ports, request.port) &&
         has_method(request.method) &&
         std::ranges::all_of(request.facts.method_overrides, has_method) &&
         !request.facts.is_websocket && std::ranges::all_of(request.target.readings(), has_path);
}

}  // namespace

bool is_within_scope(const SecretGrant& secret, const HttpRequest& request) {
  return secret.scope.empty() || std::ranges::any_of(secret.scope, [&](const NetworkRule& rule) {
           return surely_matches(rule, request);
         });
}

std::optional<Decision> refuse_outside_scope(const Policy& policy, const HttpRequest& request) {
  for (const SecretGrant& secret : policy.secrets) {
    if (!contains(request.secrets, secret.variable) || is_within_scope(secret, request)) continue;
    const std::string& host = request.host.str();
    return Decision{
        .reason = concat("the token for ", host, " is only for reading its registry, ",
                         "and not for ", request.method, " ", request.target.path()),
        .remedy = {.text = concat("--secret ", secret.alias.empty() ? "NAME" : secret.alias, "=",
                                  host, " and a rule for that request")},
        .origin = secret.origin};
  }
  return std::nullopt;
}

}  // namespace redoubt::policy
