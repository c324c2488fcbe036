#include "policy/upload_ledger.h"

#include <set>

#include "base/units.h"
#include "policy/rule_text.h"

namespace redoubt::policy {

std::optional<Decision> UploadLedger::charge(std::span<const NetworkRule* const> rules,
                                             uint64_t bytes) {
  std::set<std::string> keys;
  for (const NetworkRule* rule : rules) {
    const uint64_t most = rule->max_upload.value_or(UINT64_MAX);
    const uint64_t sent = sent_[*keys.insert(rule_toml(*rule)).first];
    if (sent <= most && bytes <= most - sent) continue;
    return Decision{
        .reason = concat("this would send ", rule->host.str(), " more than the ",
                         format_bytes(most), " that ", rule->origin, " allows in one run"),
        .remedy = {.text = "a larger max_upload in that rule"}};
  }
  for (const std::string& key : keys) sent_[key] += bytes;
  return std::nullopt;
}

}  // namespace redoubt::policy
