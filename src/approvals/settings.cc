#include "approvals/settings.h"

namespace redoubt::approvals {

Result<ApprovalMode> parse_approval_mode(std::string_view text) {
  const Strings names = {"auto", "terminal", "queue", "deny"};
  for (size_t i = 0; i < names.size(); ++i) {
    if (equal_ignoring_case(text, names[i])) return static_cast<ApprovalMode>(i);
  }
  return fail_input(concat("'", text, "' is not an approval mode"), policy::suggest(text, names));
}

}  // namespace redoubt::approvals
