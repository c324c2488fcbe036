#include "policy/tools.h"

#include <algorithm>

#include "policy/ceiling.h"
#include "policy/push.h"

namespace redoubt::policy {
namespace {

bool is_for(const ToolRule& rule, const std::string& server) {
  return rule.server.empty() || name_matches(lower_case(rule.server), lower_case(server));
}

// A deny or ask rule must also match at a server that ignores case or spaces.
bool names(const ToolRule& rule, const std::string& name) {
  if (rule.action == Action::kAllow) return !name.empty() && name_matches(rule.name, name);
  return name.empty() || name_matches(lower_case(rule.name), lower_case(trim(name)));
}

Decision tool_by(const Policy& policy, const std::string& server, const std::string& name,
                 Action unnamed) {
  const ToolRule* strongest = nullptr;
  for (const ToolRule& rule : policy.tools) {
    if (is_for(rule, server) && names(rule, name) &&
        (strongest == nullptr || rule.action > strongest->action))
      strongest = &rule;
  }
  const std::string tool = name.empty() ? "a tool whose name cannot be read" : "the tool " + name;
  Decision decision{.action = unnamed, .reason = "no rule names " + tool};
  if (strongest != nullptr) {
    const Action action = strongest->action;
    decision = {.action = action,
                .reason = concat(tool, action == Action::kAsk ? " " : " is ", action_phrase(action),
                                 strongest->origin),
                .origin = strongest->origin,
                .cites_origin = true};
  }
  if (decision.action != Action::kAsk) return decision;
  decision.remedy.text = strongest != nullptr ? concat("action = \"allow\" at ", strongest->origin)
                                              : "a [[tool]] rule for it in a policy";
  ApprovalReason approval_reason{.kind = ApprovalReason::Kind::kTool, .reason = decision.reason};
  if (!name.empty()) approval_reason.grant = ToolGrant{server, name};
  if (!name.empty() && strongest == nullptr && !has_text(name + server, "*"))
    approval_reason.saved_as = ToolRule{.name = name, .server = server};
  decision.approval_reasons = {std::move(approval_reason)};
  return decision;
}

}  // namespace

Decision decide_tool(const Policy& policy, const std::string& server, const std::string& name,
                     Action unnamed) {
  Decision decision = tool_by(policy, server, name, unnamed);
  if (policy.ceiling)
    cap(decision, tool_by(*policy.ceiling, server, name, Action::kAllow), *policy.ceiling);
  return unless_unapprovable(policy, std::move(decision));
}

bool restricts_tools(const Policy& policy, const std::string& server) {
  const auto restricts = [&](const ToolRule& rule) {
    return rule.action != Action::kAllow && is_for(rule, server);
  };
  return std::ranges::any_of(policy.tools, restricts) ||
         (policy.ceiling && restricts_tools(*policy.ceiling, server));
}

}  // namespace redoubt::policy
