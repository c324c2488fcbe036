#pragma once

#include "control/exec_request.h"
#include "control/update_messages.h"
#include "launch/run.h"

// The requests and results of the client. A supervisor takes the same types, so nothing is
// converted on the way; front ends know them only by these names.
namespace redoubt::client {

using launch::RunOutcome;
using launch::RunRequest;
using supervisor::Ending;

using control::end_name;
using control::ExecOutcome;
using control::ExecRequest;

using control_protocol::Update;
using control_protocol::Updated;

using supervisor::kOwnFailureStatus;
using supervisor::kTimeoutGraceMs;

}  // namespace redoubt::client
