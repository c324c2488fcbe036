#pragma once

#include <string>

#include "backend/missing_paths.h"
#include "rootfs/build_step.h"
#include "store/kept_home/kept_report.h"
#include "store/state.h"
#include "supervisor/supervisor.h"

namespace redoubt::launch {

struct RunRequest {
  policy::PolicyFlags policy;
  Strings command;        // none: a shell
  std::string workspace;  // empty: the project around the working directory
  bool no_workspace = false;
  bool trace_missing = false;
  std::string image;  // empty: a kept sandbox's own, else the host's system
  bool root = false;  // a kept sandbox stays as it began, whatever this says
  std::string user;   // NAME|UID[:GROUP|GID], with `root`; empty: a kept sandbox's own, else root
  // As their flags have them, or empty.
  std::string backend;
  std::string accel;
  std::string kernel;
  approvals::ApprovalMode approvals =
      approvals::ApprovalMode::kAuto;  // which queues, for a long-lived sandbox
  std::string name;
  bool discard_at_exit = false;
  bool is_fresh = false;                     // without the project's kept home
  bool is_fork = false;                      // `name` is that of a copy which has just been made
  std::string owner;                         // see SandboxRecord
  std::vector<policy::RuleEdit> rule_edits;  // of a fork: those of its original
  // Runs that name the same file share one read budget, as a build's steps do. It is an absolute
  // path on the state directory's filesystem, which the first run creates and the caller removes.
  std::string read_ledger;
  // For /bin/sh, inside, before the command, which runs only if this succeeds.
  std::string setup_script;
  std::optional<rootfs::BuildStep> build_step;
};

struct RunOutcome {
  supervisor::Ending ending;
  store::SandboxRecord record;
  Strings hidden;   // credential files that the sandbox did not see,
  Strings tracked;  // and those that git has anyway
  bool is_live = false;
  std::string live_apply;  // the id under which its changes can be undone
  Strings elsewhere;       // see Review
  size_t files_changed = 0;
  size_t commits = 0;
  bool has_changes = false;
  store::KeptReport kept_home;
  std::optional<Error> review_failure;
  backend::MissingPaths missing;  // with trace_missing
};

// One run of a sandbox, from the policy to the clean-up. An error means the command never ran.
// With `detached` the sandbox is long-lived; see client/live_sandbox.h.
Result<RunOutcome> run_sandbox(const store::Host& host, const store::State& state,
                               const RunRequest& request,
                               const supervisor::DetachedOptions* detached = nullptr);

}  // namespace redoubt::launch
