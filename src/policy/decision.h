#pragma once

#include "policy/policy.h"

namespace redoubt::policy {

// One reason why a person has to be asked.
struct ApprovalReason {
  std::string kind;  // "host", "rule", "tool", or the key of a rule, such as "irreversible"
  std::string reason;
  // What an approval for the rest of a run would cover, such as "requests to example.com". The
  // same words mean the same thing. Empty where only this one action can be approved.
  std::string grant;
  // That grant as TOML, for a [[project]]. Empty where no rule would have the effect.
  std::string saved_as;

  bool operator==(const ApprovalReason&) const = default;
};

struct Decision {
  Action action = Action::kDeny;
  std::string reason;
  std::string remedy;  // the flag or setting that would allow it, where there is one
  std::string origin;  // of what decided; empty for a default
  std::vector<const NetworkRule*> caps;          // the rules whose max_upload it counts against
  std::vector<ApprovalReason> approval_reasons;  // all that an approval has to settle
  Strings guards;         // the keys that a rule has to set to "allow" for it to pass unasked
  bool is_quiet = false;  // see NetworkRule
  std::string effect;     // why it is irreversible, if it is

  // The stricter of the two decides, and the approval reasons of both remain.
  void tighten(Decision other);
};

}  // namespace redoubt::policy
