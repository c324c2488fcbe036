#include "client/detached.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client/final_traffic.h"
#include "control/live_messages.h"

namespace redoubt::client {
namespace {

using namespace control_protocol;

constexpr int kCreatorFd = 3;

struct Launch {
  static constexpr uint8_t kType = 1;
  // The program is the creator's very own, so there is no version.
  launch::RunRequest request;
  Strings limits;  // the request's, as KEY=VALUE
  uint64_t idle_timeout_ms = 0;

  static void fields(auto& self, auto& visit) {
    // Bound by name, so that a new member cannot be left out unnoticed. trace_missing is left
    // out on purpose: its report is for the user at a terminal.
    auto& [policy, command, workspace, no_workspace, trace_missing, image, root, user, backend,
           accel, kernel, approvals, name, discard_at_exit, is_fresh, is_fork, owner, rule_edits,
           read_ledger, setup_script, build_step] = self.request;
    auto& [files, profiles, allow, allow_irreversible, allow_push, secrets, variables,
           plain_variables, read, publish, limits, live, never_live, narrowing] = policy;
    visit(command, workspace, no_workspace, image, root, user, backend, accel, kernel, approvals,
          name, discard_at_exit, is_fresh, is_fork, owner, rule_edits, read_ledger);
    visit(files, profiles, allow, allow_irreversible, allow_push, secrets, variables,
          plain_variables, read, publish, live, never_live, narrowing);
    visit(setup_script, build_step);
    visit(self.limits, self.idle_timeout_ms);
  }
};

Result<> let_go_of_creator(ipc::Channel& creator, const std::string& id) {
  const Fd null = TRY(open_file("/dev/null", O_RDWR));
  TRY(check(dup2(null.get(), STDERR_FILENO), "cannot close standard error"));
  TRY(creator.send(Ready{id}));
  creator = ipc::Channel();
  return {};
}

Result<> supervise_detached(ipc::Channel& creator) {
  Launch launch = TRY(creator.receive<Launch>());
  launch::RunRequest& request = launch.request;
  for (const std::string& limit : launch.limits) {
    const Halves halves = cut(limit, '=');
    request.policy.limits.emplace(halves.before, halves.after);
  }
  request.command.clear();
  const store::Host host = TRY(store::Host::discover());
  const store::State state = TRY(store::State::open(host));
  std::vector<ipc::Channel> waiting;
  const supervisor::DetachedOptions detached{
      .idle_timeout_ms = launch.idle_timeout_ms,
      .on_ready = [&](const std::string& id) { return let_go_of_creator(creator, id); },
      .start_fork =
          [&](const std::string& name, const std::vector<policy::RuleEdit>& edits) {
            launch::RunRequest forked = request;
            forked.name = name;
            forked.is_fork = true;
            forked.rule_edits = edits;
            forked.image.clear();
            // Two sandboxes cannot show on one port of the host.
            forked.policy.publish.clear();
            // A fork is for trying something out, which must not reach the project.
            forked.policy.never_live = true;
            return start_detached(host, forked, launch.idle_timeout_ms);
          },
      .waiting_for_end = waiting};
  const launch::RunOutcome outcome = TRY(launch::run_sandbox(host, state, request, &detached));
  for (ipc::Channel& client : waiting) {
    if (request.build_step) ignore_failure(client.send(FinalTraffic::from(outcome.ending.traffic)));
  }
  return outcome.ending.cause ? Failure(*outcome.ending.cause) : Result<>();
}

}  // namespace

Result<ipc::Channel> start_detached(const store::Host& host, const launch::RunRequest& request,
                                    uint64_t idle_timeout_ms) {
  FdPair ends = TRY(make_socket_pair());
  wait_for_exit(TRY(spawn({.path = "/proc/self/exe",
                           .arguments = {"redoubt", kSupervisorRole},
                           .environment = host.environment,
                           .descriptors = {-1, -1, STDERR_FILENO, ends.second.get()},
                           .directory = host.directory})));
  ends.second.close();
  ipc::Channel supervisor(std::move(ends.first));
  Launch launch{.request = request, .idle_timeout_ms = idle_timeout_ms};
  for (const auto& [key, value] : request.policy.limits)
    launch.limits.push_back(concat(key, "=", value));
  TRY(supervisor.send(launch));
  return supervisor;
}

int run_detached_supervisor() {
  ipc::Channel creator{Fd(kCreatorFd)};
  const pid_t child = fork();
  if (child > 0) return 0;
  auto supervised = check(child < 0 ? child : setsid(), "cannot start the sandbox's supervisor");
  prctl(PR_SET_NAME, "redoubt");
  fcntl(kCreatorFd, F_SETFD, FD_CLOEXEC);
  if (supervised) supervised = supervise_detached(creator);
  if (!supervised) ignore_failure(creator.send(ipc::Failed::from(supervised.error())));
  return supervised ? 0 : supervisor::kOwnFailureStatus;
}

}  // namespace redoubt::client
