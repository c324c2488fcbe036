#pragma once

#include "policy/policy.h"

// Changes to the network rules of a sandbox that is running. All of it is pure.
namespace redoubt::policy {

// One flag of `redoubt update`, as it was typed.
struct RuleEdit {
  enum class Kind : uint8_t { kAllow, kAllowIrreversible, kAllowPush, kRevoke };
  Kind kind = Kind::kAllow;
  std::string text;

  // Without its dashes.
  const char* flag() const;
  bool operator==(const RuleEdit&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.kind, self.text); }
};

// The rules that the edit adds, or for a revocation the one that says what it takes away.
Result<std::vector<NetworkRule>> rules_of(const RuleEdit& edit);

// Appends the edit, in place of an earlier one that is the same.
Result<> add_edit(std::vector<RuleEdit>& edits, const RuleEdit& edit);

// Applies the edits in order. A revocation removes the allow rules that it covers, and adds a deny
// rule if others still allow part of it. An allowance lifts such deny rules that it covers, and
// inherits the restrictions of the removed rules that it overlaps.
Result<> apply_edits(Policy& policy, const std::vector<RuleEdit>& edits);

// Fails where a deny rule, the ceiling or the API's narrowing leaves nothing of an allowance.
Result<> check_takes_effect(const Policy& policy, const RuleEdit& edit);

// How the rules for traffic and tools differ, in the words of `redoubt trust`.
struct RuleChanges {
  Strings added;
  Strings removed;
  // Whether something that passed before may now be refused, or have to be approved.
  bool narrows = false;
};
RuleChanges compare_rules(const Policy& before, const Policy& after);

}  // namespace redoubt::policy
