#include "approvals/read_only.h"

#include <algorithm>

namespace redoubt::approvals {
namespace {

Strings reading_methods() {
  return {"GET", "HEAD"};
}

bool is_about_whole_host(const policy::ApprovalReason& approval_reason) {
  return approval_reason.grant && std::holds_alternative<policy::HostGrant>(*approval_reason.grant);
}

}  // namespace

bool is_read(const Subject& subject) {
  const auto reads = [](const std::string& method) { return contains(reading_methods(), method); };
  return subject.kind == Subject::Kind::kRequest && !subject.is_websocket &&
         !subject.methods.empty() && std::ranges::all_of(subject.methods, reads);
}

bool takes_read_only(const Question& question) {
  return is_read(question.subject) && !question.approval_reasons.empty() &&
         std::ranges::all_of(question.approval_reasons, is_about_whole_host);
}

policy::ApprovalReason for_reading_only(policy::ApprovalReason approval_reason) {
  if (!approval_reason.grant || !is_about_whole_host(approval_reason)) return approval_reason;
  std::get<policy::HostGrant>(*approval_reason.grant).is_read_only = true;
  if (approval_reason.saved_as) {
    auto& rule = std::get<policy::NetworkRule>(*approval_reason.saved_as);
    rule.methods = reading_methods();
    rule.allows_websocket = false;
    rule.is_exclusive = false;
  }
  return approval_reason;
}

}  // namespace redoubt::approvals
