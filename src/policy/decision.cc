#include "policy/decision.h"

namespace redoubt::policy {

std::string_view kind_name(ApprovalReason::Kind kind) {
  constexpr std::array<std::string_view, 7> kNames = {
      "host", "rule", "tool", "tool_change", "irreversible", "provider_fetch", "new_credentials"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string Remedy::str() const {
  constexpr std::array kFlags = {"", "--allow ", "--allow-irreversible ", "--allow-push "};
  return kFlags.at(static_cast<size_t>(kind)) + text;
}

void Decision::tighten(Decision other) {
  if (other.action > action) {
    action = other.action;
    reason = std::move(other.reason);
    remedy = std::move(other.remedy);
    origin = std::move(other.origin);
    cites_origin = other.cites_origin;
    is_quiet = other.is_quiet;
  }
  for (const NetworkRule* rule : other.caps) {
    if (!contains(caps, rule)) caps.push_back(rule);
  }
  for (std::string& guard : other.guards) {
    if (!contains(guards, guard)) guards.push_back(std::move(guard));
  }
  for (ApprovalReason& approval_reason : other.approval_reasons)
    approval_reasons.push_back(std::move(approval_reason));
  if (!effect) effect = std::move(other.effect);
}

void Decision::drop_remedies() {
  remedy = {};
  for (ApprovalReason& approval_reason : approval_reasons) approval_reason.saved_as.reset();
}

}  // namespace redoubt::policy
