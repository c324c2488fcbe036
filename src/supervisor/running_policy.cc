#include "supervisor/running_policy.h"

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "policy/describe.h"
#include "policy/policy_file.h"

namespace redoubt::supervisor {
namespace {

// A route from localhost needs a listener inside, which is created only at the start.
bool is_fixed_route(const std::pair<const policy::Endpoint, policy::Endpoint>& route) {
  return route.first.host == "localhost";
}

void take_decisions(policy::Policy& policy, const policy::Policy& from) {
  policy.rules = from.rules;
  policy.tools = from.tools;
  policy.unlisted = from.unlisted;
  policy.unlisted_origin = from.unlisted_origin;
  policy.reading_origin = from.reading_origin;
  policy.read_budget = from.read_budget;
  policy.approval_timeout_ms = from.approval_timeout_ms;
  policy.max_scope = from.max_scope;
  policy.max_scope_origin = from.max_scope_origin;
  policy.ceiling = from.ceiling;
  policy.narrowed_to = from.narrowed_to;
  std::erase_if(policy.routes, [&](const auto& route) {
    return !is_fixed_route(route) || !from.routes.contains(route.first);
  });
  for (const auto& route : from.routes) {
    if (!is_fixed_route(route) || policy.routes.contains(route.first))
      policy.routes[route.first] = route.second;
  }
}

std::string limits_text(const policy::Limits& limits) {
  std::string text;
  for (const auto& limit : {limits.memory_bytes, limits.pids, limits.millicpus, limits.disk_bytes,
                            limits.journal_bytes, limits.timeout_ms, limits.tokens})
    text += concat(limit.value_or(0), " ");
  return text;
}

// Describes the grants of `other` that `own` lacks. Profiles count by what they grant, not by name.
// A variable's value is left out, since it may be a password.
Strings grants_lacking(const policy::Policy& own, policy::Policy other) {
  other.profiles.clear();
  std::erase_if(other.set_variables,
                [&](const auto& variable) { return contains(own.set_variables, variable); });
  Strings lines = policy::describe_grants(other, policy::VariableValues::kHidden);
  const Strings own_lines = policy::describe_grants(own);
  std::erase_if(lines, [&](const std::string& line) { return contains(own_lines, line); });
  return lines;
}

// What still differs once `running` has taken all of `wanted` that a running sandbox can.
Strings settings_left_behind(const policy::Policy& running, const policy::Policy& wanted) {
  Strings left = grants_lacking(running, wanted);
  for (const std::string& line : grants_lacking(wanted, running))
    left.push_back("no longer " + line);
  if (limits_text(running.limits) != limits_text(wanted.limits))
    left.emplace_back("change the limits");
  if (running.workspace_mode != wanted.workspace_mode || running.is_live != wanted.is_live ||
      running.auto_sync != wanted.auto_sync)
    left.emplace_back("change the workspace's mode or sync");
  return left;
}

// A profile's rules for a new endpoint would let requests go where the user has not consented to.
Result<> check_same_endpoints(const policy::Policy& running, const policy::Policy& wanted) {
  for (const policy::ServiceEndpoint& endpoint : wanted.endpoints) {
    const auto has_profile = [&](const auto& old) { return old.profile == endpoint.profile; };
    const auto is_same = [&](const auto& old) {
      return has_profile(old) && old.url == endpoint.url;
    };
    if (std::ranges::any_of(running.endpoints, is_same) ||
        (endpoint.is_usual() && std::ranges::none_of(running.endpoints, has_profile)))
      continue;
    return fail(concat("the profile ", endpoint.profile, " now leads to ", endpoint.url,
                       ", which a running sandbox cannot take"),
                "start the sandbox again");
  }
  return {};
}

// A pipe, as from `--policy <(...)`, would now read as empty, and its deny rules would be lost.
Result<> check_can_be_reread(const store::Host& host, const std::string& name) {
  const std::string path = expand_path(host.directory, host.home, name);
  const bool is_descriptor =
      is_within(path, "/proc") || is_within(path, "/dev/fd") || path == "/dev/stdin";
  if (path == "/dev/null" || (!is_descriptor && (is_regular_file(path) || !file_status(path))))
    return {};
  return fail(concat("--policy ", name, " is not a regular file, so it cannot be read again"),
              "use --allow and --revoke, or start the sandbox again with a file");
}

}  // namespace

Result<> RunningPolicy::reread(Proposal& proposal) const {
  for (const std::string& name : flags_.files) TRY(check_can_be_reread(host_, name));
  policy::LoadedPolicy loaded = TRY(reload_());
  TRY(check_same_endpoints(current_, loaded.policy));
  take_decisions(proposal.base, loaded.policy);
  proposal.needs_restart = settings_left_behind(proposal.base, loaded.policy);
  proposal.notices = std::move(loaded.notices);
  return {};
}

Result<RunningPolicy::Proposal> RunningPolicy::propose(const std::vector<policy::RuleEdit>& edits,
                                                       bool reload) const {
  Proposal proposal{.base = base_.value_or(current_), .edits = edits_};
  if (reload) {
    TRY(reread(proposal));
  } else if (auto ceiling =
                 TRY(policy::read_ceiling(policy::kCeilingPath, {host_.directory, host_.home,
                                                                 host_.environment, project_}))) {
    policy::merge(proposal.base,
                  {.max_scope = ceiling->max_scope, .max_scope_origin = ceiling->max_scope_origin});
    proposal.base.ceiling = std::make_shared<const policy::Policy>(std::move(*ceiling));
  }
  for (const policy::RuleEdit& edit : edits) TRY(policy::add_edit(proposal.edits, edit));
  proposal.policy = proposal.base;
  proposal.policy.published = current_.published;
  TRY(policy::apply_edits(proposal.policy, proposal.edits));
  for (const policy::RuleEdit& edit : edits) TRY(policy::check_takes_effect(proposal.policy, edit));
  return proposal;
}

void RunningPolicy::adopt(Proposal proposal) {
  take_decisions(current_, proposal.policy);
  current_.published = std::move(proposal.policy.published);
  base_ = std::move(proposal.base);
  edits_ = std::move(proposal.edits);
}

Result<> RunningPolicy::inherit(const std::vector<policy::RuleEdit>& edits) {
  if (edits.empty()) return {};
  base_ = current_;
  edits_ = edits;
  return policy::apply_edits(current_, edits_);
}

}  // namespace redoubt::supervisor
