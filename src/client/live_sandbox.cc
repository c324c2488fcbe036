#include "client/live_sandbox.h"

#include "client/detached.h"
#include "client/fork.h"
#include "control/control_socket.h"

namespace redoubt::client {
namespace {

using namespace control_protocol;

bool has_gone(const Error& error) {
  // A supervisor of release 0.1 says ESRCH.
  return error.is_hang_up() || error.kind == ErrorKind::kNotRunning || error.errno_value == ESRCH;
}

// What a supervisor says that is older than `update`: that of a run, and a long-lived one.
bool is_from_before_update(const Error& error) {
  return error.message.ends_with("has only that one command") ||
         error.message.ends_with(concat("unexpected message of type ", int{Update::kType}));
}

Failure not_running(const store::SandboxRecord& record) {
  return Failure({.message = concat("the sandbox ", record.name, " is not running"),
                  .fix = "start it: redoubt create --name " + record.name,
                  .kind = ErrorKind::kNotRunning});
}

}  // namespace

Result<LiveSandbox> LiveSandbox::create(const store::Host& host, const store::State& state,
                                        const launch::RunRequest& request,
                                        uint64_t idle_timeout_ms) {
  return await_ready(state, TRY(start_detached(host, request, idle_timeout_ms)));
}

Result<LiveSandbox> LiveSandbox::await_ready(const store::State& state, ipc::Channel supervisor) {
  return find(state, TRY(supervisor.receive<Ready>()).id);
}

Result<LiveSandbox> LiveSandbox::find(const store::State& state, const std::string& name) {
  if (const auto stored = TRY(state.find(name)); stored && !stored->record().finished)
    return LiveSandbox(*stored);
  return Failure({.message = concat("there is no sandbox named '", name, "'"),
                  .fix = "see redoubt list, or make one with redoubt create",
                  .kind = ErrorKind::kNotFound});
}

Result<ipc::Channel> LiveSandbox::connect() const {
  const auto directory = Directory::open(path_);
  if (!directory && !directory.error().is_not_found()) return Failure(directory.error());
  Fd socket = directory ? TRY(control::connect_to_control(*directory)) : Fd();
  if (!socket) return not_running(record_);
  return ipc::Channel(std::move(socket));
}

bool LiveSandbox::is_running() const {
  return connect().has_value();
}

Result<Execution> LiveSandbox::start(const control::ExecRequest& request) const {
  auto execution = Execution::start(TRY(connect()), {.request = request});
  if (!execution && has_gone(execution.error())) return not_running(record_);
  return execution;
}

Result<Updated> LiveSandbox::update(const Update& request) const {
  ipc::Channel supervisor = TRY(connect());
  // Before sending: a suspended supervisor would carry it out after we had said that it failed.
  if (control::is_suspended(supervisor.fd()))
    return fail("the sandbox is suspended", "resume it with fg, or end it with redoubt stop");
  TRY(supervisor.send(request));
  auto done = supervisor.receive<Updated>();
  if (!done && has_gone(done.error())) return not_running(record_);
  if (!done && is_from_before_update(done.error())) {
    return fail(concat("the sandbox ", name(), " is run by an older release of redoubt, ",
                       "which cannot be updated"),
                concat("redoubt stop ", name(), ", and start it again with the options you want"));
  }
  return done;
}

Result<> LiveSandbox::stop() const {
  const auto stopped = [&]() -> Result<Stop> {
    ipc::Channel supervisor = TRY(connect());
    TRY(supervisor.send(Stop{}));
    TRY(control::await_answer(supervisor.fd()));
    return supervisor.receive<Stop>();
  }();
  if (stopped || has_gone(stopped.error())) return {};
  return Failure(stopped.error());
}

Result<Fd> LiveSandbox::tie() const {
  ipc::Channel supervisor = TRY(connect());
  TRY(supervisor.send(Tie{}));
  TRY(supervisor.receive<Tie>());
  return duplicate(supervisor.fd());
}

Result<LiveSandbox> LiveSandbox::start_fork(const store::State& state,
                                            const LiveSandbox& copy) const {
  auto supervisor = connect();
  if (!supervisor) return copy;
  TRY(supervisor->send(StartTwin{.name = copy.name()}));
  // Only a run can be suspended.
  if (!control::await_answer(supervisor->fd())) return copy;
  TRY(supervisor->receive<Started>());
  std::vector<Fd> passed = supervisor->take_descriptors();
  return passed.empty() ? copy : await_ready(state, ipc::Channel(std::move(passed[0])));
}

Result<LiveSandbox> LiveSandbox::fork(const store::Host& host, const store::State& state,
                                      const std::string& name) const {
  const store::StoredSandbox copy = TRY(copy_sandbox(host, state, id(), name));
  copy.unlock();
  auto started = start_fork(state, LiveSandbox(copy));
  if (!started) ignore_failure(copy.remove());
  return started;
}

}  // namespace redoubt::client
