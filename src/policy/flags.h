#pragma once

#include <map>
#include <string>

#include "policy/policy.h"
#include "policy/values.h"

namespace redoubt::policy {

// Which of the other grants an API client keeps. See policy/narrowing.h.
struct Narrowing {
  bool limits_network = false;
  Strings allow;
  Strings profiles;
  bool limits_reading = false;
  Strings read;

  static void fields(auto& self, auto& visit) {
    visit(self.limits_network, self.allow, self.profiles, self.limits_reading, self.read);
  }
};

// The grants of a command line, as they were typed.
struct PolicyFlags {
  Strings files;
  Strings profiles;
  Strings allow;
  Strings allow_irreversible;
  Strings allow_push;
  Strings secrets;
  Strings variables;
  Strings plain_variables;
  Strings read;
  Strings publish;
  std::map<std::string, std::string> limits;  // by their keys in [limits]
  bool live = false;
  bool never_live = false;  // whatever a policy file says
  Narrowing narrowing;
};

// '[METHOD[,METHOD] ]HOST[:PORT][/PATH]', with no check that it may be granted.
Result<NetworkRule> parse_rule_flag(std::string_view text);

// All but `files` and `narrowing`.
Result<Policy> parse_policy_flags(const PolicyFlags& flags, const PathContext& paths);

}  // namespace redoubt::policy
