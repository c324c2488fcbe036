#pragma once

#include "policy/effect.h"
#include "policy/run_grant.h"

namespace redoubt::policy {

// What an answer of "always" adds to the user's policy.
using SavedRule = std::variant<NetworkRule, ToolRule>;

// One reason why a person has to be asked.
struct ApprovalReason {
  enum class Kind : uint8_t {
    kHost,
    kRule,
    kTool,
    kToolChange,
    kIrreversible,
    kProviderFetch,
    kNewCredentials,
  };
  Kind kind = Kind::kRule;
  std::string reason;
  std::optional<RunGrant> grant;      // none where only this one action can be approved
  std::optional<SavedRule> saved_as;  // none where no rule would have the grant's effect

  bool operator==(const ApprovalReason&) const = default;
};

// The kind's name in JSON. For the last three kinds, it is also the key of the rule's setting.
std::string_view kind_name(ApprovalReason::Kind kind);

// What the user could do to allow an action.
struct Remedy {
  enum class Kind : uint8_t { kOther, kAllow, kAllowIrreversible, kAllowPush };
  Kind kind = Kind::kOther;
  std::string text;  // the flag's argument, quoted for a shell; for kOther, the advice, if any

  // Whether it is a flag that adds a rule. `redoubt update` takes those too.
  bool is_rule_flag() const { return kind != Kind::kOther; }
  std::string str() const;
  bool operator==(const Remedy&) const = default;
};

struct Decision {
  Action action = Action::kDeny;
  std::string reason;
  Remedy remedy;
  std::string origin;                            // of what decided; empty for a default
  bool cites_origin = false;                     // whether `reason` already names it
  std::vector<const NetworkRule*> caps;          // the rules whose max_upload it counts against
  std::vector<ApprovalReason> approval_reasons;  // all that an approval has to settle
  Strings guards;         // the keys that a rule has to set to "allow" for it to pass unasked
  bool is_quiet = false;  // see NetworkRule
  Effect effect;
  bool is_read = false;  // allowed only as a request that the gateway builds, and charges for

  // The stricter of the two decides, and the approval reasons of both remain.
  void tighten(Decision other);
  // For the decision of a ceiling or a narrowing, which no flag or saved rule can override.
  void drop_remedies();
};

}  // namespace redoubt::policy
