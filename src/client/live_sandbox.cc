#include "client/live_sandbox.h"

#include "client/final_traffic.h"
#include "client/old_supervisor.h"
#include "control/control_socket.h"
#include "ipc/unix_socket.h"

namespace redoubt::client {
namespace {

using namespace control_protocol;

// The kernel takes no more than a few MiB, and no word above 128 KiB.
constexpr size_t kLargestCommand = 8 * kMiB;

bool has_gone(const Error& error) {
  return error.is_hang_up() || error.kind == ErrorKind::kNotRunning ||
         is_old_supervisor_ending(error);
}

Result<> check_exec_request(const ExecRequest& request) {
  if (contains(request.directory, '\0')) return fail_input("cwd has a NUL in it");
  size_t size = request.directory.size();
  for (const Strings* words : {&request.command, &request.variables}) {
    for (const std::string& word : *words) size += word.size() + sizeof(char*);
  }
  if (size <= kLargestCommand) return {};
  return fail(ErrorKind::kTooLarge, "no program can be given so long a command",
              "write it to a file, or send it as stdin");
}

Failure not_running(const store::SandboxRecord& record) {
  return Failure({.message = concat("the sandbox ", record.name, " is not running"),
                  .fix = "start it: redoubt create --name " + record.name,
                  .kind = ErrorKind::kNotRunning});
}

}  // namespace

Result<ipc::Channel> LiveSandbox::connect() const {
  const auto directory = Directory::open(path_);
  if (!directory && !directory.error().is_not_found()) return Failure(directory.error());
  Fd socket = directory ? TRY(control::connect_to_control(*directory)) : Fd();
  if (!socket) return not_running(record_);
  return ipc::Channel(std::move(socket));
}

Result<Execution> LiveSandbox::start(const ExecRequest& request) const {
  TRY(check_exec_request(request));
  auto execution = Execution::start(TRY(connect()), {.request = request});
  if (!execution && has_gone(execution.error())) return not_running(record_);
  return execution;
}

Result<Updated> LiveSandbox::update(const Update& request) const {
  ipc::Channel supervisor = TRY(connect());
  // Before sending: a suspended supervisor would carry it out after we had said that it failed.
  if (ipc::is_peer_stopped(supervisor.fd()))
    return fail("the sandbox is suspended", "resume it with fg, or end it with redoubt stop");
  TRY(supervisor.send(request));
  auto done = supervisor.receive<Updated>();
  if (!done && has_gone(done.error())) return not_running(record_);
  if (!done && is_old_supervisor_refusing_update(done.error())) {
    return fail(concat("the sandbox ", name(), " is run by an older release of redoubt, ",
                       "which cannot be updated"),
                concat("redoubt stop ", name(), ", and start it again with the options you want"));
  }
  return done;
}

Result<journal::Traffic> stop_for_traffic(const LiveSandbox& sandbox) {
  const auto stopped = [&]() -> Result<journal::Traffic> {
    ipc::Channel supervisor = TRY(sandbox.connect());
    TRY(supervisor.send(Stop{}));
    TRY(control::await_answer(supervisor.fd()));
    return TRY(supervisor.receive<FinalTraffic>()).traffic();
  }();
  return !stopped && has_gone(stopped.error()) ? journal::Traffic() : stopped;
}

Result<> LiveSandbox::stop() const {
  TRY(stop_for_traffic(*this));
  return {};
}

Result<Fd> LiveSandbox::tie() const {
  ipc::Channel supervisor = TRY(connect());
  TRY(supervisor.send(Tie{}));
  TRY(supervisor.receive<Tie>());
  return duplicate(supervisor.fd());
}

}  // namespace redoubt::client
