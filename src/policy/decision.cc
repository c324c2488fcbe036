#include "policy/decision.h"

namespace redoubt::policy {

void Decision::tighten(Decision other) {
  if (other.action > action) {
    action = other.action;
    reason = std::move(other.reason);
    remedy = std::move(other.remedy);
    origin = std::move(other.origin);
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
  if (effect.empty()) effect = std::move(other.effect);
}

}  // namespace redoubt::policy
