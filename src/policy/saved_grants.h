#pragma once

#include "policy/decision.h"
#include "policy/values.h"

namespace redoubt::policy {

// Where an answer of "always" goes: a [[project]] table at the end of the user's own policy.
struct SavedGrants {
  std::string file;
  PathContext paths;

  // The file is left as it was unless the result is a valid policy.
  Result<> add(const std::vector<SavedRule>& rules) const;
};

}  // namespace redoubt::policy
