#pragma once

#include "policy/saved_grants.h"

namespace redoubt::approvals {

// The values of --approvals.
enum class ApprovalMode : uint8_t { kAuto, kTerminal, kQueue, kDeny };
Result<ApprovalMode> parse_approval_mode(std::string_view text);

struct ApprovalSettings {
  ApprovalMode mode = ApprovalMode::kAuto;
  policy::SavedGrants saved_grants;
  std::string workspace;
};

}  // namespace redoubt::approvals
