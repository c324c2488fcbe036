#include "frontends/http/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/crypto.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "frontends/http/api/router.h"
#include "frontends/http/http/worker_link.h"
#include "frontends/http/private_directory.h"
#include "profiles/users_policy.h"
#include "store/images.h"
#include "store/project.h"

namespace redoubt::http {
namespace {

constexpr rlim_t kMostConnections = 1024;
constexpr rlim_t kDescriptorsOfConnection = 12;

size_t make_room_for_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur =
      std::clamp(kMostConnections * kDescriptorsOfConnection, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / kDescriptorsOfConnection, 4, kMostConnections);
}

// Sandboxes start elsewhere than the server did. And a bad policy should stop it now, rather than
// fail each request.
Result<> settle_settings(const store::Host& host, ServerSettings& settings) {
  client::RunRequest& request = settings.sandbox;
  for (Strings* paths : {&request.policy.files, &request.policy.read}) {
    for (std::string& path : *paths) {
      if (!path.empty()) path = expand_path(host.directory, host.home, path);
    }
  }
  if (!request.kernel.empty()) request.kernel = absolute_path(host.directory, request.kernel);
  for (std::string& path : settings.workspaces) path = TRY(store::choose_project(host, path));
  if (!settings.images.empty()) request.image = settings.images[0];
  TRY(profiles::load_users_policy(host, "", request.policy));
  if (settings.is_private || settings.listen.is_local() || !settings.tls_key.empty()) return {};
  return fail(concat("other machines could reach ", settings.listen.address.str(),
                     ", and tokens would cross the network in the clear"),
              "add --tls-cert and --tls-key, or listen on 127.0.0.1");
}

// No project has a claim on the state directory, so a sandbox that starts there is nobody's latest.
store::Host host_of_sandboxes(store::Host host, const store::State& state) {
  host.directory = state.directory().path();
  host.environment["REDOUBT_HOME"] = host.directory;
  return host;
}

Result<WorkerSetup> worker_setup(const ServerSettings& settings) {
  WorkerSetup setup{.most_connections = make_room_for_connections()};
  if (settings.tls_key.empty()) return setup;
  setup.certificate = {settings.tls_certificate, TRY(or_fix(read_file(settings.tls_certificate),
                                                            "give --tls-cert a PEM file"))};
  setup.key = {settings.tls_key,
               TRY(or_fix(read_file(settings.tls_key), "give --tls-key a PEM file"))};
  return setup;
}

// What ends the server.
class ServerEnding {
 public:
  static Result<ServerEnding> watch(bool is_private) {
    sigset_t ending{};
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    for (const int number : {SIGINT, SIGHUP}) {
      // As under nohup, it may be ignored already.
      if (signal(number, SIG_IGN) == SIG_IGN || is_private) continue;
      sigaddset(&ending, number);
    }
    pthread_sigmask(SIG_BLOCK, &ending, nullptr);
    ServerEnding made;
    made.signals_ = TRY(own(signalfd(-1, &ending, SFD_CLOEXEC), "cannot watch for signals"));
    if (!is_private) return made;
    // The parent's own children may keep the pipe open.
    made.input_ = STDIN_FILENO;
    made.parent_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, getppid(), 0)));
    return made;
  }

  // False once it is to end.
  bool await_input(int fd) const {
    while (true) {
      std::array<pollfd, 4> waits{{{.fd = signals_.get(), .events = POLLIN},
                                   {.fd = parent_.get(), .events = POLLIN},
                                   {.fd = input_, .events = POLLIN},
                                   {.fd = fd, .events = POLLIN}}};
      poll(waits.data(), waits.size(), -1);
      std::array<char, 4096> unwanted;
      if (waits[0].revents != 0 || waits[1].revents != 0 ||
          (waits[2].revents != 0 && read(input_, unwanted.data(), unwanted.size()) <= 0))
        return false;
      if (waits[3].revents != 0) return true;
    }
  }

 private:
  Fd signals_;
  Fd parent_;
  int input_ = -1;
};

}  // namespace

Result<> run_server(const store::Host& host, ServerSettings settings,
                    const std::function<Result<>(const ServerAccess&)>& on_ready) {
  const ServerEnding ending = TRY(ServerEnding::watch(settings.is_private));
  TRY(as_bad_input(settle_settings(host, settings)));
  const client::Sandboxes opened = TRY(client::Sandboxes::open(host));
  const store::State& state = opened.state();
  for (const std::string& image : settings.images)
    TRY(as_bad_input(store::choose_image(state, image, std::nullopt)));
  const WorkerSetup setup = TRY(as_bad_input(worker_setup(settings)));
  std::optional<PrivateDirectory> directory;
  std::string run_name = kDefaultTokenName;
  if (settings.is_private) {
    settings.listen.path =
        directory.emplace(TRY(PrivateDirectory::make(state.directory()))).socket_path();
    run_name = concat(policy::kPrivateTokenPrefix, to_hex(random_bytes(6)));
  }
  const TokenStore tokens = settings.is_private ? TokenStore::in_memory(run_name)
                                                : TRY(TokenStore::open(state.directory()));
  ApiListener listener = TRY(ApiListener::open(settings.listen));
  WorkerLink worker(listener.fd(), setup);
  TRY(worker.start());

  const client::Sandboxes sandboxes = opened.with_host(host_of_sandboxes(host, state));
  const Sessions sessions(tokens, listener.url(!settings.tls_key.empty()));
  ServerParts parts{
      .sandboxes = sandboxes, .settings = settings, .tokens = tokens, .sessions = sessions};
  ApiRouter router(parts, TRY(ApiContract::load()), setup.most_connections);
  // A route may run on for a while after its connection has closed.
  RequestThreads threads(2 * setup.most_connections, [&](RoundTrip& trip) { router.handle(trip); });
  parts.count_connections = [&] { return worker.count_connections(); };
  const std::string approver_token = TRY(tokens.token_named(kApproverName));
  TRY(on_ready({.url = sessions.url(),
                .run_token = TRY(tokens.token_named(run_name)),
                .approver_token = approver_token,
                .console_token = sessions.token_for(approver_token)}));

  Result<> served;
  while (served && ending.await_input(worker.fd())) served = worker.serve(threads);
  worker.stop();
  listener.close();
  directory.reset();
  const bool is_quiet = threads.close_all();
  worker.await_exit();
  parts.fleet.close_tied();
  // Those threads still use all of the above.
  if (!is_quiet) {
    if (!served) say(served.error());
    _exit(served ? 0 : 1);
  }
  return served;
}

}  // namespace redoubt::http
