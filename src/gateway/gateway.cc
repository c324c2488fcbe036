#include "gateway/gateway.h"

#include <openssl/crypto.h>

#include "confine/gateway_descriptors.h"
#include "gateway/confine.h"
#include "gateway/ingress/ingress.h"
#include "gateway/io/accept.h"
#include "gateway/observe/model_observer.h"
#include "ipc/channel.h"
#include "policy/packed_policy.h"

// The gateway is the only way from a sandbox to the network, and judges all that goes there. It
// parses hostile bytes and has real keys, so it is a process of its own that can open no file or
// connection, run nothing and signal nobody. It starts when the sandbox first uses the network, and
// exits when the supervisor closes its channel.
namespace redoubt::gateway {
namespace {

using namespace gateway_protocol;

static_assert(kDnsFd == confine::kGatewayDnsFd);

Result<> serve(ipc::Channel& channel) {
  TRY(begin_relay_process("redoubt-gateway"));
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  const Configure settings = TRY(channel.receive<Configure>());
  net::CertificateAuthority authority = TRY(net::CertificateAuthority::load(settings.authority));
  const net::ServerVerifier verifier = TRY(net::ServerVerifier::load(settings.extra_roots));
  policy::Policy policy = TRY(policy::unpack_network_policy(settings.policy));
  const Placeholders placeholders = TRY(Placeholders::from(settings.secrets));
  std::optional<TokenLedger> tokens;
  if (const auto limit = policy.limits.tokens)
    tokens = TRY(TokenLedger::map(Fd(kFirstListenerFd + settings.listeners), *limit));
  Fd link = TRY(duplicate(channel.fd(), kFirstListenerFd + settings.listeners));
  TRY(confine_gateway(settings.journal_limit));

  Scheduler scheduler;
  SupervisorLink supervisor(scheduler, std::move(link));
  SpoolWriter spool(scheduler, supervisor, Fd(kSpoolFd), settings.journal_limit);
  Authorizer authorizer(scheduler, supervisor, spool, std::move(policy));
  ServerPool servers(scheduler, supervisor, verifier);
  uint64_t narrowings = 0;
  const auto replace_policy = [&](const ReplacePolicy& order) -> Result<uint64_t> {
    const Strings hosts = TRY(authorizer.replace_policy(order));
    if (std::exchange(narrowings, order.version.narrowings) != order.version.narrowings)
      servers.abort(hosts);
    return hosts.size();
  };
  GatewayParts parts{scheduler, supervisor, spool, authorizer, authority, servers, placeholders};
  if (tokens) parts.tokens = &*tokens;
  const auto before_exit = [&] {
    ModelObserver::finish_all(parts);
    if (tokens) tokens->release_all();
    authorizer.close_all();
  };
  supervisor.set_handlers({.replace_policy = replace_policy,
                           .spool_read = [&](uint64_t bytes) { spool.note_read(bytes); },
                           .before_exit = before_exit});
  Ingress ingress(parts, settings.dns);
  scheduler.start(servers.sweep());
  scheduler.start(ingress.answer_queries(Fd(kDnsFd)));
  for (int i = 0; i < settings.listeners; ++i) {
    scheduler.start(accept_connections(scheduler, Fd(kFirstListenerFd + i), [&](Fd socket) {
      ingress.take_connection(std::move(socket));
    }));
  }
  scheduler.run();
}

}  // namespace

int run_gateway() {
  ipc::Channel channel{Fd(kChannelFd)};
  ignore_failure(channel.send(ipc::Failed::from(serve(channel).error())));
  return 1;
}

}  // namespace redoubt::gateway
