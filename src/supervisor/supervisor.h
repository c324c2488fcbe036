#pragma once

#include "approvals/settings.h"
#include "backend/backend.h"
#include "journal/traffic/traffic.h"
#include "secrets/vault.h"
#include "store/state.h"
#include "supervisor/detached_options.h"
#include "supervisor/egress/settings.h"
#include "supervisor/running_policy.h"
#include "supervisor/workspace_watcher.h"

namespace redoubt::supervisor {

struct Supervised {
  const store::State& state;
  const store::StoredSandbox& sandbox;  // locked; it is unlocked once the command has started
  RunningPolicy& running_policy;
  secrets::Vault& vault;
  const EgressSettings& egress;
  const approvals::ApprovalSettings& approvals;
  backend::Backend& backend;  // confined, with no command yet
  const backend::StreamPlan& streams;
  init_protocol::Start start;  // of the main command; jobs start with the same variables
  std::string shell;           // for a job that names no command
  JsonObject workspace_facts;  // for the journal
  // Where the sandbox is long-lived, and so has no main command.
  const DetachedOptions* detached = nullptr;
  WorkspaceWatcher::Settings watching;
  const policy::Policy& policy = running_policy.current();
};

struct Ending {
  int status = 0;
  std::optional<Error> cause;  // where it is not the command's own doing
  journal::Traffic traffic;
  journal::Notices notices;          // beside those of the traffic
  std::optional<Error> sync_notice;  // the last, which a full-screen program may have drawn over
  std::optional<pid_t> interrupted;  // see Console::interrupted
  bool is_hurried = false;           // it was told to end, so nothing more should wait for a reader
};

constexpr int kTimedOutStatus = 124;
constexpr int kOwnFailureStatus = 125;
// From SIGTERM to SIGKILL.
constexpr int64_t kTimeoutGraceMs = 2000;
constexpr int64_t kTerminationGraceMs = 10'000;

// Runs the command to its end. An error means that it never ran.
Result<Ending> supervise(Supervised run);

}  // namespace redoubt::supervisor
