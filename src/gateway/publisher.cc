#include "gateway/publisher.h"

#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/confine.h"
#include "gateway/io/accept.h"
#include "gateway/io/budget.h"
#include "gateway/io/splice.h"
#include "gateway/limits.h"
#include "ipc/channel.h"
#include "net/tcp_socket.h"

// The publisher carries connections from the host's loopback to servers in a sandbox. It lives in
// the sandbox's network, so the listeners that it was passed are all that it has of the host's, and
// it has no secret. It exits when the supervisor closes its channel.
namespace redoubt::gateway {
namespace {

constexpr int kPublisherChannelFd = 3;

Task<Connected> connect_to_loopback(Scheduler& scheduler, uint16_t port) {
  constexpr int64_t kTimeoutMs = 30'000;
  for (const char* address : {"127.0.0.1", "::1"}) {
    Result<Fd> begun =
        net::begin_connecting(net::IpAddress::parse(address).value_or(net::IpAddress()), port);
    if (!begun) continue;
    auto server = std::make_unique<Connection>(scheduler, std::move(*begun));
    server->socket().expire_after(kTimeoutMs);
    const Result<> ready = co_await server->socket().writable();
    server->socket().expire_after(-1);
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(server->socket().fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (ready && error == 0) co_return server;
  }
  co_return fail("nothing listens there");
}

Task<> carry(Scheduler& scheduler, Fd socket, uint16_t port, [[maybe_unused]] Budget::Share slot) {
  Connection visitor(scheduler, std::move(socket));
  const Connected server = co_await connect_to_loopback(scheduler, port);
  if (!server) {
    visitor.reset_on_close();
    co_return;
  }
  Passage unchanged;
  co_await splice(scheduler, visitor, **server, unchanged, unchanged);
}

Task<> exit_with_supervisor(Scheduler& scheduler, Fd channel) {
  Waitable waiting(scheduler, std::move(channel));
  ignore_failure(co_await waiting.readable());
  _exit(0);
}

Result<> publish_ports(ipc::Channel& channel) {
  const auto request = TRY(channel.receive<gateway_protocol::Publish>());
  std::vector<Fd> passed = channel.take_descriptors();
  TRY(check(setns(passed.at(0).get(), CLONE_NEWUSER | CLONE_NEWNET),
            "cannot enter the sandbox's network"));
  passed[0].close();
  TRY(begin_relay_process("redoubt-publish"));
  Fd lifeline = TRY(duplicate(channel.fd()));
  TRY(confine_publisher());
  TRY(channel.send(request));

  Scheduler scheduler;
  Budget connections(kMaxConnections);
  scheduler.start(exit_with_supervisor(scheduler, std::move(lifeline)));
  for (size_t i = 0; i < request.inner_ports.size(); ++i) {
    scheduler.start(accept_connections(
        scheduler, std::move(passed.at(i + 1)), [&, port = request.inner_ports[i]](Fd socket) {
          Budget::Share slot(connections);
          if (slot.grow(1))
            scheduler.start(carry(scheduler, std::move(socket), port, std::move(slot)));
        }));
  }
  scheduler.run();
}

}  // namespace

int run_publisher() {
  ipc::Channel channel{Fd(kPublisherChannelFd)};
  ignore_failure(channel.send(ipc::Failed::from(publish_ports(channel).error())));
  return 1;
}

}  // namespace redoubt::gateway
