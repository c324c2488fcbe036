#pragma once

#include <map>

#include "policy/decide.h"

namespace redoubt::policy {

// What one run has sent under each rule that has a max_upload.
class UploadLedger {
 public:
  // Counts the bytes against all of the rules or, where one has no room for them, against none.
  std::optional<Decision> charge(std::span<const NetworkRule* const> rules, uint64_t bytes);

 private:
  std::map<std::string, uint64_t> sent_;  // keyed by the rule's TOML, which survives a reload
};

}  // namespace redoubt::policy
