#include "policy/rule_edits.h"

#include <algorithm>

#include "base/glob.h"
#include "base/unicode.h"
#include "base/units.h"
#include "policy/describe.h"
#include "policy/flags.h"
#include "policy/public_hosts.h"
#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

constexpr size_t kMaxEdits = 1000;

// An empty list stands for everything.
template <typename T, typename Covers = std::equal_to<>>
bool covers_all(const std::vector<T>& wide, const std::vector<T>& narrow, Covers covers = {}) {
  const auto is_covered = [&](const T& one) {
    return std::ranges::any_of(wide, [&](const T& other) { return covers(other, one); });
  };
  return wide.empty() || (!narrow.empty() && std::ranges::all_of(narrow, is_covered));
}

// A "*" of the narrow pattern can stand for a plain segment, and a "**" only beneath another.
bool path_covers(const std::string& wide, const std::string& narrow) {
  return wide == narrow ||
         (glob_matches(wide, narrow) && (!has_text(narrow, "**") || wide.ends_with("/**")));
}

bool rule_covers(const NetworkRule& wide, const NetworkRule& narrow) {
  return wide.host.covers(narrow.host) && covers_all(wide.ports, narrow.ports) &&
         covers_all(wide.methods, narrow.methods) &&
         covers_all(wide.paths, narrow.paths, path_covers) && covers_all(wide.refs, narrow.refs) &&
         covers_all(wide.operations, narrow.operations);
}

// Paths are assumed to overlap, which errs towards denying.
bool rules_may_meet(const NetworkRule& one, const NetworkRule& other) {
  const auto meet = [](const auto& first, const auto& second) {
    return first.empty() || second.empty() ||
           std::ranges::find_first_of(first, second) != first.end();
  };
  return one.host.overlaps(other.host) && meet(one.ports, other.ports) &&
         meet(one.methods, other.methods);
}

bool is_strict(const std::optional<Action>& guard) {
  return guard > Action::kAllow;
}

bool has_restrictions(const NetworkRule& rule) {
  return rule.max_upload || std::ranges::any_of(kRuleGuards, [&](const auto& guard) {
           return is_strict(rule.*guard.second);
         });
}

void add_restrictions(NetworkRule& rule, const NetworkRule& from) {
  for (const auto& [key, guard] : kRuleGuards) {
    if (is_strict(from.*guard)) rule.*guard = std::max(rule.*guard, from.*guard);
  }
  if (from.max_upload)
    rule.max_upload = std::min(*from.max_upload, rule.max_upload.value_or(UINT64_MAX));
}

// Applies edits in order. What a revoked rule granted never comes back, and what it restricted
// stays restricted under a later allowance.
class RuleEditor {
 public:
  explicit RuleEditor(Policy& policy)
      : rules_(policy.rules), reads_unlisted_(reads_unlisted(policy)) {}

  void revoke(NetworkRule revoked) {
    // "*" is a grant of its own, so revoking it leaves the hosts that are named, such as the
    // model's.
    if (revoked.host.is_any()) {
      std::erase_if(rules_, [&](const NetworkRule& rule) {
        const bool goes = allows_every_host(rule) && rules_may_meet(rule, revoked);
        if (goes && has_restrictions(rule) && !rule.is_from_update) restrictions_.push_back(rule);
        return goes;
      });
      return;
    }
    std::erase_if(rules_, [&](const NetworkRule& rule) {
      const bool goes = rule.action == Action::kAllow && rule_covers(revoked, rule);
      if (goes && has_restrictions(rule) && !rule.is_from_update) restrictions_.push_back(rule);
      return goes;
    });
    const auto still_allows = [&](const NetworkRule& rule) {
      return rule.action == Action::kAllow && rules_may_meet(rule, revoked);
    };
    if (!reads_unlisted_ && std::ranges::none_of(rules_, still_allows)) return;
    revoked.action = Action::kDeny;
    rules_.push_back(std::move(revoked));
  }

  void allow(NetworkRule allowed) {
    std::erase_if(rules_, [&](const NetworkRule& rule) {
      return rule.action == Action::kDeny && rule.is_from_update && rule_covers(allowed, rule);
    });
    const NetworkRule asked = allowed;
    for (const NetworkRule& old : restrictions_) {
      // A rule that named the host would let secrets through, which "*" does not.
      if (rule_covers(asked, old) && asked.host.is_any() == old.host.is_any()) {
        // A rule of its own, so that the new one's other hosts and paths are not restricted.
        rules_.push_back({.host = old.host,
                          .ports = old.ports,
                          .methods = asked.methods,
                          .paths = old.paths,
                          .operations = old.operations,
                          .origin = asked.origin,
                          .is_from_update = true});
        add_restrictions(rules_.back(), old);
      } else if (rules_may_meet(asked, old)) {
        add_restrictions(allowed, old);
      }
    }
    rules_.push_back(std::move(allowed));
  }

 private:
  std::vector<NetworkRule>& rules_;
  bool reads_unlisted_;  // if so, a host that is only unlisted again could still be read
  std::vector<NetworkRule> restrictions_;  // the revoked rules that had any
};

// Finds a deny rule that covers all of `wanted`, and so would silently cancel it.
const NetworkRule* rule_that_denies(const Policy& policy, const NetworkRule& wanted) {
  const auto found = std::ranges::find_if(policy.rules, [&](const NetworkRule& rule) {
    return rule.action == Action::kDeny && rule_covers(rule, wanted);
  });
  return found == policy.rules.end() ? nullptr : &*found;
}

bool leaves_room_for(const Policy& limit, const NetworkRule& wanted) {
  const auto lists_some = [&](const NetworkRule& rule) {
    return rule.lists_its_host() && rules_may_meet(rule, wanted);
  };
  return rule_that_denies(limit, wanted) == nullptr &&
         (limit.unlisted.value_or(Action::kDeny) != Action::kDeny ||
          std::ranges::any_of(limit.rules, lists_some));
}

std::string as_typed(const RuleEdit& edit) {
  return concat("--", edit.flag(), " ", shell_word(edit.text));
}

// kRestriction may also grant something: an ask rule lists its host, and a route leads somewhere.
enum class LineKind : uint8_t { kGrant, kRestriction, kDenial };

LineKind line_kind(Action action, bool has_other_restrictions) {
  if (action == Action::kDeny) return LineKind::kDenial;
  return action == Action::kAsk || has_other_restrictions ? LineKind::kRestriction
                                                          : LineKind::kGrant;
}

// The lines that `update` compares and prints.
std::map<std::string, LineKind> rule_lines(const Policy& policy) {
  using enum LineKind;
  std::map<std::string, LineKind> lines;
  for (const NetworkRule& rule : policy.rules) {
    std::string line = describe_grants({.rules = {rule}}).at(0);
    if (rule.max_upload) line += concat(" (max_upload: ", format_bytes(*rule.max_upload), ")");
    if (!rule.is_exclusive) line += " (not exclusive)";
    lines[line] = line_kind(rule.action, has_restrictions(rule));
  }
  for (const ToolRule& rule : policy.tools)
    lines[describe_grants({.tools = {rule}}).at(0)] = line_kind(rule.action, false);
  for (const std::string& line : describe_grants({.routes = policy.routes}))
    lines[line] = kRestriction;
  if (policy.unlisted == Action::kDeny) lines["deny unlisted hosts"] = kDenial;
  if (reads_unlisted(policy))
    lines["read unlisted hosts, within " + format_bytes(read_budget_of(policy))] = kGrant;
  if (policy.allows_any_host) lines["allow rules for any host"] = kGrant;
  if (policy.max_scope != Scope::kAlways)
    lines[concat("limit approvals to the scope ", scope_name(policy.max_scope))] = kRestriction;
  if (policy.ceiling) {
    for (const auto& [line, kind] : rule_lines(*policy.ceiling))
      lines["in the ceiling, " + line] = std::min(kind, kRestriction);
    lines[concat("in the ceiling, ", action_name(policy.ceiling->unlisted.value_or(Action::kDeny)),
                 " unlisted hosts")] = kRestriction;
  }
  return lines;
}

}  // namespace

const char* RuleEdit::flag() const {
  constexpr std::array kFlags = {"allow", "allow-irreversible", "allow-push", "revoke"};
  return kFlags.at(std::min<size_t>(static_cast<size_t>(kind), kFlags.size() - 1));
}

Result<std::vector<NetworkRule>> rules_of(const RuleEdit& edit) {
  using enum RuleEdit::Kind;
  const std::string typed = as_typed(edit);
  std::vector<NetworkRule> rules;
  if (edit.kind == kAllowPush) {
    rules = TRY(parse_policy_flags({.allow_push = {edit.text}}, {})).rules;
  } else {
    rules = {TRY(located(parse_rule_flag(edit.text), typed))};
    if (edit.kind != kRevoke) TRY(located(rules[0].host.check_grantable(), typed));
    if (edit.kind == kAllowIrreversible) rules[0].irreversible = Action::kAllow;
  }
  for (NetworkRule& rule : rules) {
    rule.origin = "update " + typed;
    rule.is_from_update = true;
  }
  return rules;
}

Result<> add_edit(std::vector<RuleEdit>& edits, const RuleEdit& edit) {
  TRY(rules_of(edit));
  std::erase(edits, edit);
  if (edits.size() >= kMaxEdits) {
    return fail(concat("a sandbox takes at most ", kMaxEdits, " different rules from update"),
                "put them in a policy file, and use --reload");
  }
  edits.push_back(edit);
  return {};
}

Result<> apply_edits(Policy& policy, const std::vector<RuleEdit>& edits) {
  RuleEditor editor(policy);
  for (const RuleEdit& edit : edits) {
    for (NetworkRule& rule : TRY(rules_of(edit))) {
      if (edit.kind == RuleEdit::Kind::kRevoke) {
        editor.revoke(std::move(rule));
      } else {
        editor.allow(std::move(rule));
      }
    }
  }
  return check_consistency(policy);
}

Result<> check_takes_effect(const Policy& policy, const RuleEdit& edit) {
  if (edit.kind == RuleEdit::Kind::kRevoke) return {};
  const NetworkRule wanted = TRY(rules_of(edit)).back();
  const std::string typed = as_typed(edit);
  if (const NetworkRule* denial = rule_that_denies(policy, wanted)) {
    return fail(concat(typed, " would have no effect: it is denied by ", denial->origin),
                denial->is_from_update ? "allow all that was revoked, and then revoke less"
                                       : "remove that rule, and add --reload");
  }
  if (policy.ceiling && (!leaves_room_for(*policy.ceiling, wanted) ||
                         (wanted.host.is_any() && !policy.ceiling->allows_any_host))) {
    return fail(
        concat("the administrator's ", policy.ceiling->ceiling_file, " does not allow ", typed),
        "ask the administrator to add it");
  }
  if (policy.narrowed_to && !leaves_room_for(*policy.narrowed_to, wanted)) {
    return fail(concat(policy.narrowed_to->ceiling_file, " does not allow ", typed),
                "create another sandbox with that rule");
  }
  return {};
}

RuleChanges compare_rules(const Policy& before, const Policy& after) {
  const auto old_lines = rule_lines(before);
  const auto new_lines = rule_lines(after);
  RuleChanges changes;
  for (const auto& [line, kind] : new_lines) {
    if (old_lines.contains(line)) continue;
    changes.added.push_back(line);
    changes.narrows = changes.narrows || kind != LineKind::kGrant;
  }
  for (const auto& [line, kind] : old_lines) {
    if (new_lines.contains(line)) continue;
    changes.removed.push_back(line);
    // Only the removal of a denial is sure to widen.
    changes.narrows = changes.narrows || kind != LineKind::kDenial;
  }
  return changes;
}

}  // namespace redoubt::policy
