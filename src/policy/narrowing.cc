#include "policy/narrowing.h"

#include <algorithm>

#include "policy/profiles.h"
#include "policy/public_hosts.h"

namespace redoubt::policy {
namespace {

// Paths are left to be judged with each request.
bool lets_some_pass(const Policy& policy, const NetworkRule& wanted) {
  const bool may_be_read =
      wanted.methods.empty() || contains(wanted.methods, "GET") || contains(wanted.methods, "HEAD");
  if (reads_unlisted(policy) && may_be_read) return true;
  return std::ranges::any_of(policy.rules, [&](const NetworkRule& rule) {
    const auto meet = [](const auto& one, const auto& other) {
      return one.empty() || other.empty() || std::ranges::find_first_of(one, other) != one.end();
    };
    return rule.lists_its_host() && rule.host.overlaps(wanted.host) &&
           meet(rule.ports, wanted.ports) && meet(rule.methods, wanted.methods);
  });
}

}  // namespace

Result<> narrow(Policy& policy, const Narrowing& narrowing, const PathContext& paths) {
  if (narrowing.limits_reading) {
    std::erase_if(policy.read, [&](const auto& path) { return !contains(narrowing.read, path); });
  }
  if (!narrowing.limits_network) return {};
  const Policy asked =
      TRY(parse_policy_flags({.profiles = narrowing.profiles, .allow = narrowing.allow}, paths));
  Policy kept{.rules = asked.rules, .ceiling_file = "the request that created the sandbox"};
  for (const std::string& name : asked.profiles) {
    const std::string origin = "profile " + name;
    // The policy's own copy has the endpoint that its user chose.
    const bool is_fitted = contains(policy.profiles, name);
    const Policy built_in = TRY(read_profile(name, paths));
    if (reads_unlisted(built_in)) kept.reading_origin = origin;
    auto rules = is_fitted ? policy.rules : built_in.rules;
    for (NetworkRule& rule : rules) {
      if (!is_from_profile(rule, name) || is_profiles_push_rule(rule)) continue;
      rule.origin = origin;
      kept.rules.push_back(std::move(rule));
    }
  }
  policy.narrowed_to = std::make_shared<const Policy>(std::move(kept));
  return {};
}

std::string unreachable_in_narrowing(const Policy& policy) {
  if (!policy.narrowed_to) return {};
  std::map<std::string, bool> passes;
  for (const NetworkRule& rule : policy.narrowed_to->rules)
    passes[rule.origin] |= lets_some_pass(policy, rule);
  if (reads_unlisted(*policy.narrowed_to)) {
    passes[policy.narrowed_to->reading_origin] = reads_unlisted(policy);
  }
  const auto failing = std::ranges::find_if(passes, [](const auto& one) { return !one.second; });
  return failing == passes.end() ? "" : failing->first;
}

}  // namespace redoubt::policy
