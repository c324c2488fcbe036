#pragma once

#include "policy/values.h"

namespace redoubt::policy {

// Where an answer of "always" goes: a [[project]] table at the end of the user's own policy.
struct SavedGrants {
  std::string file;
  PathContext paths;

  // `tables` are TOML within that table. The file is left as it was unless the result is sound.
  Result<> add(const std::string& tables) const;
};

}  // namespace redoubt::policy
