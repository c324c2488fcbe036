#pragma once

#include "policy/decision.h"
#include "policy/values.h"

namespace redoubt::policy {

// A private server's token has a name that begins so, which no stored token's can.
constexpr std::string_view kPrivateTokenPrefix = "private.";

// Where an answer of "always" goes: a [[project]] table at the end of the user's own policy, which
// counts only for sandboxes with the same project and token as the one that asked.
struct SavedGrants {
  std::string file;
  PathContext paths;

  // For a person, as in "sandboxes of the project /home/ada/site".
  std::string describe_scope() const;
  // The TOML that `add` appends.
  std::string table_for(const std::vector<SavedRule>& rules) const;
  // The file is left as it was unless the result is a valid policy.
  Result<> add(const std::vector<SavedRule>& rules) const;
};

}  // namespace redoubt::policy
