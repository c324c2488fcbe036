#include "frontends/http/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/crypto.h"
#include "base/path.h"
#include "frontends/http/api/router.h"
#include "frontends/http/http/connections.h"
#include "frontends/http/private_directory.h"
#include "profiles/users_policy.h"
#include "store/images.h"
#include "store/project.h"

namespace redoubt::http {
namespace {

constexpr rlim_t kMostConnections = 1024;
constexpr rlim_t kDescriptorsOfConnection = 8;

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
  bool await_client(int listener) const {
    while (true) {
      std::array<pollfd, 4> waits{{{.fd = signals_.get(), .events = POLLIN},
                                   {.fd = parent_.get(), .events = POLLIN},
                                   {.fd = input_, .events = POLLIN},
                                   {.fd = listener, .events = POLLIN}}};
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
  const net::OpenSsl<SSL_CTX> tls =
      settings.tls_key.empty() ? nullptr
                               : TRY(load_server_tls(settings.tls_certificate, settings.tls_key));
  std::optional<PrivateDirectory> directory;
  std::string run_name = kDefaultTokenName;
  if (settings.is_private) {
    settings.listen.path =
        directory.emplace(TRY(PrivateDirectory::make(state.directory()))).socket_path();
    run_name = concat(Fleet::kPrivateOwner, to_hex(random_bytes(6)));
  }
  const TokenStore tokens = settings.is_private ? TokenStore::in_memory(run_name)
                                                : TRY(TokenStore::open(state.directory()));
  ApiListener listener = TRY(ApiListener::open(settings.listen));

  const client::Sandboxes sandboxes = opened.with_host(host_of_sandboxes(host, state));
  const size_t most = make_room_for_connections();
  ServerParts parts{.sandboxes = sandboxes, .settings = settings, .tokens = tokens};
  ApiRouter router(parts, TRY(ApiContract::load()), most);
  ClientConnections connections(
      most, tls.get(), [&](RoundTrip& trip, const auto& keep) { router.handle(trip, keep); });
  parts.count_connections = [&] { return connections.count(); };
  TRY(on_ready({.url = listener.url(tls != nullptr),
                .run_token = TRY(tokens.token_named(run_name)),
                .approver_token = TRY(tokens.token_named(kApproverName))}));

  while (ending.await_client(listener.fd())) connections.accept_from(listener.fd());
  listener.close();
  directory.reset();
  const bool is_quiet = connections.close_all();
  parts.fleet.close_tied();
  // Those threads still use all of the above.
  if (!is_quiet) _exit(0);
  return {};
}

}  // namespace redoubt::http
