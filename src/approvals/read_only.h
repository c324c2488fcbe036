#pragma once

#include "approvals/question.h"

// Approvals for reading only. They open an unlisted host to GET and HEAD, and any other request to
// it is still asked about.
namespace redoubt::approvals {

// A GET or a HEAD that no server could take for another method, and that opens no WebSocket.
bool is_read(const Subject& subject);
// Whether the question is about a read, which waits only because of its host.
bool takes_read_only(const Question& question);
// The same reason, with a grant and a rule for reading only, if it is about a whole host.
policy::ApprovalReason for_reading_only(policy::ApprovalReason approval_reason);

}  // namespace redoubt::approvals
