#include "tools/selftest/doctor/trials.h"

#include <sched.h>
#include <unistd.h>

#include "backend/container/namespaces.h"
#include "backend/container/network.h"
#include "backend/container/redirect.h"
#include "backend/container/root.h"
#include "backend/diagnosis.h"
#include "confine/capabilities.h"
#include "confine/seccomp.h"
#include "ipc/channel.h"
#include "store/state.h"
#include "tools/selftest/host/scratch_space.h"

namespace redoubt::selftest {
namespace {

constexpr int kSecondsForARun = 120;

using Step = Result<> (*)();

// `child` is what a fork has just returned.
Result<> step_in_child(pid_t child, FdPair ends, const std::function<Result<>()>& step) {
  if (child == 0) {
    const Result<> done = step();
    ignore_failure(ipc::Channel(std::move(ends.second))
                       .send(done ? ipc::Failed{} : ipc::Failed::from(done.error())));
    _exit(0);
  }
  ends.second.close();
  const auto frame = ipc::Channel(std::move(ends.first)).receive_frame();
  const int status = wait_for_exit(child);
  if (!frame) return fail(concat("the trial ended with status ", status));
  const ipc::Failed outcome = TRY(ipc::decode<ipc::Failed>(*frame));
  if (outcome.message.empty()) return {};
  return Failure(backend::diagnose(backend::MachineFacts::observe(), outcome.error()));
}

Result<> in_namespaces(Step step) {
  const std::string users = concat("1 ", geteuid(), " 1\n");
  const std::string groups = concat("1 ", getegid(), " 1\n");
  FdPair ends = TRY(make_socket_pair());
  const backend::Child child =
      TRY(backend::fork_into_namespaces(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS));
  return step_in_child(child.pid, std::move(ends), [&]() -> Result<> {
    TRY(backend::check_new_namespace(unshare(CLONE_NEWNET), "network"));
    TRY(write_file("/proc/self/setgroups", "deny"));
    TRY(write_file("/proc/self/gid_map", groups));
    TRY(write_file("/proc/self/uid_map", users));
    return step();
  });
}

}  // namespace

Result<> try_namespaces() {
  return in_namespaces([] { return Result<>(); });
}

Result<> try_kernel_filesystems() {
  return in_namespaces(
      [] { return backend::make_bare_root().map([](const backend::BareRoot&) {}); });
}

Result<> try_redirect() {
  return in_namespaces([]() -> Result<> {
    const backend::LaunchPlan plan;
    return backend::redirect_to_gateway(TRY(backend::enter_new_network(plan)).netfilter,
                                        plan.address_pool);
  });
}

Result<> try_seccomp() {
  FdPair ends = TRY(make_socket_pair());
  const pid_t child = fork();
  TRY(check(child, "cannot start a process"));
  return step_in_child(child, std::move(ends), []() -> Result<> {
    TRY(confine::drop_privileges());
    return confine::install_sandbox_filter({})
        .map_error(backend::explain_filter_failure)
        .map([](const Fd&) {});
  });
}

Result<TrialRun> try_sandbox(const store::Host& host, const Strings& flags) {
  const auto scratch =
      TRY(ScratchSpace::open(TRY(store::State::open(host)).directory().path(), "doctor-"));
  const Directory project = TRY(scratch->directory().make_subdirectory("home/project"));
  Environment environment = {{"HOME", scratch->directory().path_of("home")},
                             {"USER", "doctor"},
                             {"PATH", variable(host.environment, "PATH") + ":/usr/bin:/bin"}};
  // The first two lead to the user's systemd, and the others tell where we are.
  for (const char* name : {"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "REDOUBT_SANDBOX",
                           "KUBERNETES_SERVICE_HOST"}) {
    if (host.environment.contains(name)) environment[name] = variable(host.environment, name);
  }
  const auto redoubt = [&](Strings words) -> Result<std::string> {
    const Ran ran = TRY(scratch->run(redoubt_program(std::move(words), environment, project.path()),
                                     kSecondsForARun));
    if (ran.status != 0) return Failure(ran.last_words());
    return ran.output;
  };
  Strings words = {"run", "--rm", "--quiet", "--approvals=deny", "--workspace=."};
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("true");
  std::string notices = TRY(redoubt(words));
  return TrialRun{TRY(JsonValue::parse(cut(TRY(redoubt({"log", "--json"})), '\n').before)),
                  std::move(notices)};
}

}  // namespace redoubt::selftest
